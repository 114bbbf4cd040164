import { basename, dirname } from 'node:path';
import { countOf, sequenceOf, sizeOf } from '../../engine/frame/envelope.js';
import { unpackBlock } from '../../engine/log/block.js';
import { boundariesIn, mutate } from './mutations.ts';
import { directoryOf, specimen } from './specimen.ts';

const isSegment = (path) => /\.segz?$/.test(path);
const segmentsOf = (log) =>
  [...specimen.files.keys()]
    .filter((path) => dirname(path) === directoryOf(log) && isSegment(path))
    .toSorted((a, b) => a.localeCompare(b));

/** The specimen's files, with up to `most` of those that match `pattern` damaged or removed. */
export function damagedFiles(random, note, pattern, most) {
  const files = new Map(specimen.files);
  const paths = [...files.keys()].filter((path) => files.get(path).length > 0);
  const donors = paths.map((path) => files.get(path));
  for (let count = random.between(1, most); count > 0; count--) {
    const path = random.pick(paths.filter((candidate) => pattern.test(candidate)));
    const original = specimen.files.get(path);
    const { damaged, how } = random.chance(0.08)
      ? { how: 'removed' }
      : mutate(random, original, random.pick([[original], donors]));
    if (damaged) files.set(path, damaged);
    else files.delete(path);
    note(`${basename(dirname(path))}/${basename(path)}: ${how}`);
  }
  return files;
}

/** The frames or blocks of one of the specimen's segments. */
function unitsOf(path) {
  const bytes = specimen.files.get(path);
  const boundaries = boundariesIn(bytes).slice(1);
  return boundaries.slice(1).map((end, index) => bytes.subarray(boundaries[index], end));
}

/** The sequences whose frame, or compressed block, is still whole somewhere in its file. */
export function intactSequences(files, log) {
  const sequences = [];
  for (const path of segmentsOf(log)) {
    for (const unit of unitsOf(path).filter((bytes) => files.get(path)?.includes(bytes))) {
      const frames = path.endsWith('z') ? unpackBlock(unit, 0) : unit;
      for (let at = 0; at < frames.length; at += sizeOf(frames, at))
        for (let row = 0; row < countOf(frames, at); row++) sequences.push(sequenceOf(frames, at) + row);
    }
  }
  return sequences;
}

/**
 * Damage that takes the log's closing marker, and every frame after the first that it touches, looks like a crash.
 * So does losing the last segment together with the index of the one before it.
 * Gives the first sequence that may go unnoticed for that reason, or Infinity.
 */
export function unvouchedFrom(files, log) {
  const [previous, path] = segmentsOf(log).slice(-2);
  const isUnchanged = (other) => files.get(other) === specimen.files.get(other);
  if (!files.has(path) && !isUnchanged(`${previous}.idx`))
    return Number.parseInt(basename(isUnchanged(previous) ? path : previous), 10);
  const [original, damaged] = [specimen.files.get(path), files.get(path)];
  const frames = unitsOf(path);
  if (!damaged || damaged.includes(frames.at(-1))) return Infinity;
  const isInPlace = (frame) => damaged.indexOf(frame) === frame.byteOffset - original.byteOffset;
  const first = frames.findIndex((frame) => !isInPlace(frame));
  return frames.slice(first + 1).some((frame) => damaged.includes(frame))
    ? Infinity
    : sequenceOf(frames[first]);
}
