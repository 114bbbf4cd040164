import { countOf, isIntact, LOG_ID_OFFSET, sequenceOf, sizeOf, syncedBytesOf } from '../frame/envelope.js';

/** Visits intact frames for as long as their sequences follow on. Returns the offset at which they stop. */
export function scanFrames(
  bytes: Buffer,
  from: number,
  logId: number,
  sequence: number,
  visit: (at: number) => void,
): number {
  let at = from;
  for (; isIntact(bytes, at, logId) && sequenceOf(bytes, at) === sequence; at += sizeOf(bytes, at)) {
    visit(at);
    sequence += countOf(bytes, at);
  }
  return at;
}

/** The offset of each intact frame, whatever lies between them and however far damage has moved them. */
export function* intactFramesIn(bytes: Buffer, from: number, logId: number): Generator<number> {
  const id = Buffer.alloc(4);
  id.writeUInt32LE(logId);
  for (let at = from; (at = bytes.indexOf(id, at + LOG_ID_OFFSET) - LOG_ID_OFFSET) >= 0;) {
    if (!isIntact(bytes, at, logId)) at++;
    else {
      yield at;
      at += sizeOf(bytes, at);
    }
  }
}

export const isAllZeros = (bytes: Buffer): boolean => bytes.equals(Buffer.alloc(bytes.length));

type Tail =
  | { kind: 'clean' }
  /** Never known to be synced, so a crash explains it. */
  | { kind: 'torn' }
  /** A later frame says that these bytes were synced. `resumesAt` is the next intact frame's sequence. */
  | { kind: 'corrupt'; resumesAt: number };

/** Judges what follows the last good frame of a file that was being appended to. */
export function judgeTail(bytes: Buffer, from: number, logId: number): Tail {
  if (isAllZeros(bytes.subarray(from))) return { kind: 'clean' };
  let resumesAt: number | undefined;
  for (const at of intactFramesIn(bytes, from, logId)) {
    resumesAt ??= sequenceOf(bytes, at);
    if (syncedBytesOf(bytes, at) > from) return { kind: 'corrupt', resumesAt };
  }
  return { kind: 'torn' };
}
