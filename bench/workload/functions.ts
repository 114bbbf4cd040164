import assert from 'node:assert/strict';
import { doCpuWork } from './cpu-work.js';

type Headers = Record<string, string>;

/** What `mark` adds to a payload, and the first byte of the value that it adds. */
export const MARK_BYTES = ',"checked":true'.length;
const MARK_VALUE = { fromEnd: 'true}'.length, byte: 't'.charCodeAt(0) };

/** Parses, adds a field and serialises. */
export function mark(payload: Buffer, headers: Headers) {
  const event = JSON.parse(payload.toString()) as Record<string, unknown>;
  event.checked = true;
  return { processedMessage: Buffer.from(JSON.stringify(event)), processedHeaders: headers };
}

export function passOn(payload: Buffer, headers: Headers) {
  return { processedMessage: payload, processedHeaders: headers };
}

export function compute(payload: Buffer, headers: Headers) {
  doCpuWork(payload);
  return mark(payload, headers);
}

/** The original payload, but for its last byte, which the tally does not read. */
export function withoutMark(marked: Buffer): Buffer {
  assert(marked[marked.length - MARK_VALUE.fromEnd] === MARK_VALUE.byte);
  return marked.subarray(0, -MARK_BYTES);
}
