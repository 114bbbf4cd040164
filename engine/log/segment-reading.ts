import { countOf, sequenceOf } from '../frame/envelope.js';
import { HEADER_BYTES, readWhole } from './file-header.js';
import { judgeTail } from './frame-scan.js';
import { readSummary } from './index-file.js';
import { logIdIn, salvage } from './salvage.js';
import type { SegmentSummary } from './segment-index.js';
import { type SegmentName, segmentPath } from './segment.js';
import type { Volume } from './volume.js';

interface SegmentReading {
  logId: number | undefined;
  index: SegmentSummary | undefined;
  fileBytes: number;
  isActive: boolean;
  /** The intact frames, in order. */
  frames: Buffer[];
  damagedAt: number | undefined;
  /** It ends in an unfinished write, which is no damage. */
  isTorn: boolean;
  /** It is damaged, but only zeros follow its last intact frame: nothing was written later, as far as anyone can tell. */
  endsWhole: boolean;
}

/** Reads all of a segment that may be damaged. The last of its `forms` counts, and the other fills in what that has lost. */
export function readSegment(
  volume: Volume,
  directory: string,
  forms: SegmentName[],
  limit: number,
  knownLogId: number | undefined,
): SegmentReading {
  const name = forms.at(-1)!;
  const files = forms.map((form) => ({ form, bytes: readWhole(volume, segmentPath(directory, form)) }));
  const { bytes } = files.at(-1)!;
  const logId = files.reduce((found, file) => found ?? logIdIn(file.bytes, file.form), knownLogId);
  const salvages = files.map((file) => salvage(file.bytes, file.form, logId ?? 0));
  const index = readSummary(volume, segmentPath(directory, name));
  const isActive = limit === Infinity && !name.compressed && !index;
  let { damagedAt } = salvages.at(-1)!;
  let intact = (damagedAt === undefined ? salvages.slice(-1) : salvages).flatMap((found) => found.frames);
  let isTorn = false;

  // A segment's first frame is put in place whole, so no crash explains its loss.
  if (isActive && damagedAt !== undefined && damagedAt > HEADER_BYTES) {
    const tail = judgeTail(bytes, damagedAt, logId!);
    isTorn = tail.kind === 'torn';
    if (tail.kind !== 'corrupt') {
      const goodBytes = damagedAt;
      intact = intact.filter((frame) => frame.buffer === bytes.buffer && frame.byteOffset < goodBytes);
      damagedAt = undefined;
    }
  }
  const frames = inOrder(intact, name.base, limit);
  if (frames.length < intact.length) damagedAt ??= HEADER_BYTES;
  const last = frames.at(-1);
  const endsWhole =
    isActive &&
    damagedAt !== undefined &&
    last?.buffer === bytes.buffer &&
    judgeTail(bytes, last.byteOffset + last.length, logId!).kind === 'clean';
  return { logId, index, fileBytes: bytes.length, isActive, frames, damagedAt, isTorn, endsWhole };
}

/** The frames in order, each sequence once, out of those that lie in [base, limit). */
export function inOrder(frames: Buffer[], base: number, limit: number): Buffer[] {
  let end = base;
  return frames
    .toSorted((a, b) => sequenceOf(a) - sequenceOf(b) || countOf(a) - countOf(b))
    .filter((frame) => {
      const frameEnd = sequenceOf(frame) + countOf(frame);
      if (sequenceOf(frame) < end || frameEnd > limit) return false;
      end = frameEnd;
      return true;
    });
}
