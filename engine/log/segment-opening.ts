import { checksumFrame, stampFrame } from '../frame/envelope.js';
import { markerFrame } from '../frame/frame-builder.js';
import type { Stamp } from '../frame/frame.js';
import { encodeFile, HEADER_BYTES } from './file-header.js';

/** The stamp whose sequence bounds those that may have been handed out without a sync. */
export const RESERVED = 'reserved';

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
