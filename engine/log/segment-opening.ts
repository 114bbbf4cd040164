import { checksumFrame, flagsOf, HAS_STAMPS, stampFrame } from '../frame/envelope.js';
import { markerFrame } from '../frame/frame-builder.js';
import { Frame, type Stamp } from '../frame/frame.js';
import { encodeFile, HEADER_BYTES } from './file-header.js';

/** The stamp whose sequence bounds those that may have been handed out without a sync. */
export const RESERVED = 'reserved';

/** Keeps `stamps` at the last one of each source, as frames go by. */
export function noteStamps(stamps: Map<string, Stamp>, bytes: Buffer, at = 0): void {
  if (flagsOf(bytes, at) & HAS_STAMPS)
    for (const stamp of new Frame(bytes, at).stamps) stamps.set(stamp.source, stamp);
}

/** The header and first frame of a segment. It repeats all the stamps and the time so far, so that older segments can go. */
export function segmentOpening(
  logId: number,
  base: number,
  timeMs: number,
  stamps: ReadonlyMap<string, Stamp>,
): Buffer {
  const reserved = { source: RESERVED, timeMs, sequence: stamps.get(RESERVED)?.sequence ?? 0 };
  const marker = markerFrame([...stamps.values(), reserved]);
  stampFrame(marker, logId, base, timeMs, HEADER_BYTES);
  checksumFrame(marker);
  return Buffer.concat([encodeFile('segment', [logId, base]), marker]);
}
