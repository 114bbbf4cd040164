import { countOf, ENVELOPE_BYTES, isIntact, sequenceOf, sizeOf, syncedBytesOf } from '../frame/envelope.js';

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

export type Tail =
  | { kind: 'clean' }
  /** Never known to be synced, so a crash explains it. */
  | { kind: 'torn' }
  /** A later frame says that these bytes were synced. `resumesAt` is the next intact frame's sequence. */
  | { kind: 'corrupt'; resumesAt: number };

/** Judges what follows the last good frame of a file that was being appended to. */
export function judgeTail(bytes: Buffer, from: number, logId: number): Tail {
  const tail = bytes.subarray(from);
  if (tail.equals(Buffer.alloc(tail.length))) return { kind: 'clean' };
  let resumesAt: number | undefined;
  for (let at = from; at + ENVELOPE_BYTES <= bytes.length;) {
    if (!isIntact(bytes, at, logId)) {
      at += 8;
      continue;
    }
    resumesAt ??= sequenceOf(bytes, at);
    if (syncedBytesOf(bytes, at) > from) return { kind: 'corrupt', resumesAt };
    at += sizeOf(bytes, at);
  }
  return { kind: 'torn' };
}
