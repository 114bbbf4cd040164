import { describeFrame, ENVELOPE_BYTES, messageBytesOf } from '../../frame/envelope.js';
import { sumOf } from '../../support/collections.js';

/*
 * The body of a frame in the write-ahead log, little-endian: one entry for each segment that the file covers.
 *
 *    0  u32  id of the segment's log
 *    4  u32  size of the path
 *    8  u32  size of the segment's new frames, or 0
 *   12  f64  offset in the segment at which they end
 *   20  f64  sequence at which they end
 *   28       the segment's path from the data directory, then the frames
 *
 * A segment without new frames is listed too, so that any later frame says what a damaged one held.
 */

const ENTRY_BYTES = 28;
const KEPT_BYTES = 512 * 1024;

export interface WalEntry {
  readonly logId: number;
  readonly path: Buffer;
  endOffset: number;
  endSequence: number;
  frames: Buffer[];
}

let scratch: Buffer | undefined;

/** The frame is valid until the next call. */
export function encodeWalFrame(entries: readonly WalEntry[]): Buffer {
  const bodyBytes = sumOf(
    entries,
    ({ path, frames }) => ENTRY_BYTES + path.length + sumOf(frames, ({ length }) => length),
  );
  const sizeBytes = 8 * Math.ceil((ENVELOPE_BYTES + bodyBytes) / 8);
  const frame =
    sizeBytes > KEPT_BYTES
      ? Buffer.allocUnsafeSlow(sizeBytes)
      : (scratch ??= Buffer.allocUnsafeSlow(KEPT_BYTES)).subarray(0, sizeBytes);
  const view = new DataView(frame.buffer);
  let end = ENVELOPE_BYTES;
  for (const { logId, path, endOffset, endSequence, frames } of entries) {
    const at = end;
    frame.set(path, at + ENTRY_BYTES);
    end = at + ENTRY_BYTES + path.length;
    for (const bytes of frames) {
      frame.set(bytes, end);
      end += bytes.length;
    }
    view.setUint32(at, logId, true);
    view.setUint32(at + 4, path.length, true);
    view.setUint32(at + 8, end - at - ENTRY_BYTES - path.length, true);
    view.setFloat64(at + 12, endOffset, true);
    view.setFloat64(at + 20, endSequence, true);
  }
  describeFrame(frame.fill(0, end), 1, 0, bodyBytes);
  return frame;
}

/** Only for an intact frame. With `isNewOnly`, segments without new frames are left out. */
export function* walEntriesIn(bytes: Buffer, frameAt: number, isNewOnly: boolean): Generator<WalEntry> {
  const bodyEnd = frameAt + ENVELOPE_BYTES + messageBytesOf(bytes, frameAt);
  for (let at = frameAt + ENVELOPE_BYTES, end; at < bodyEnd; at = end) {
    const pathEnd = at + ENTRY_BYTES + bytes.readUInt32LE(at + 4);
    end = pathEnd + bytes.readUInt32LE(at + 8);
    if (isNewOnly && end === pathEnd) continue;
    yield {
      logId: bytes.readUInt32LE(at),
      path: bytes.subarray(at + ENTRY_BYTES, pathEnd),
      endOffset: bytes.readDoubleLE(at + 12),
      endSequence: bytes.readDoubleLE(at + 20),
      frames: [bytes.subarray(pathEnd, end)],
    };
  }
}
