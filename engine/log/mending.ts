import { countOf, sequenceOf } from '../frame/envelope.js';
import { readWhole } from './file-header.js';
import { replaceFile } from './file-replacement.js';
import { INDEX_SUFFIX } from './index-file.js';
import type { Fault } from './inspection.js';
import { salvage } from './salvage.js';
import { segmentOpening } from './segment-opening.js';
import { inOrder } from './segment-reading.js';
import { removeSegmentFiles, segmentPath } from './segment.js';
import { writeTombstone } from './tombstones.js';
import type { Volume } from './volume.js';

/** Where a log's end is unknown, it goes on this much later, so that no sequence is given out twice. */
const UNKNOWN_END_GAP = 2 ** 32;

/**
 * Makes a log readable again around one fault. Each run of intact frames becomes a segment, the last run first:
 * a segment answers only for the sequences before its successor, so a repair that is cut short can be run again.
 */
export function mend(
  volume: Volume,
  directory: string,
  fault: Fault,
  setAside: (path: string) => void,
): void {
  const { rewrite, limit, lost, knownEnd, logId, timeMs, stamps } = fault;
  const paths = rewrite.map((name) => segmentPath(directory, name));
  const frames = rewrite.flatMap(
    (name, index) => salvage(readWhole(volume, paths[index]!), name, logId).frames,
  );
  const runs = runsOf(inOrder(frames, rewrite[0]?.base ?? 1, limit));
  for (const path of paths) setAside(path);
  volume.makeDirectory(directory);

  const written = new Set<string>();
  const writeSegment = (base: number, content: Buffer[]): void => {
    const path = segmentPath(directory, { base, compressed: false });
    volume.remove(path + INDEX_SUFFIX);
    replaceFile(volume, path, Buffer.concat([segmentOpening(logId, base, timeMs, stamps), ...content]));
    written.add(path);
  };
  const [lastFrom, lastTo] = lost.at(-1) ?? [0, 0];
  if (knownEnd !== undefined) {
    const resumeAt = lastTo === Infinity ? knownEnd + UNKNOWN_END_GAP : knownEnd;
    if (lastTo === Infinity) writeTombstone(volume, directory, [lastFrom, resumeAt], 'skipped');
    writeSegment(resumeAt, []);
  }
  for (const run of runs.toReversed()) writeSegment(sequenceOf(run[0]!), run);
  for (const path of paths) if (!written.has(path)) removeSegmentFiles(volume, path);
  for (const range of lost) if (range[1] !== Infinity) writeTombstone(volume, directory, range, 'gone');
  volume.syncDirectory(directory);
}

function runsOf(frames: Buffer[]): Buffer[][] {
  const runs: Buffer[][] = [];
  let end = 0;
  for (const frame of frames) {
    if (countOf(frame) === 0) continue;
    if (sequenceOf(frame) !== end) runs.push([]);
    runs.at(-1)!.push(frame);
    end = sequenceOf(frame) + countOf(frame);
  }
  return runs;
}
