import { threadId } from 'node:worker_threads';
import type { OrderEvent } from './orders.js';

export interface Totals {
  count: number;
  checksum: number;
}

// Reading every byte would measure the checksum instead of the queue. This stride touches every cache line.
const STRIDE_BYTES = 32;

const SLOTS = 1024;
const SLOT_WORDS = 32;
const COUNT = 0;
const CHECKSUM = 1;

export function checksumOfBytes(payload: Uint8Array): number {
  let hash = payload.length;
  for (let at = payload.length - 3; at >= 0; at -= STRIDE_BYTES)
    hash = (Math.imul(hash, 31) + payload[at]!) | 0;
  return hash;
}

function checksumOfText(payload: string): number {
  let hash = payload.length;
  for (let at = payload.length - 3; at >= 0; at -= STRIDE_BYTES) {
    hash = (Math.imul(hash, 31) + payload.charCodeAt(at)) | 0;
  }
  return hash;
}

/** Of a trace id only the start counts, which repeats with the payloads. */
export function checksumOfOrder({ id = 0, note }: OrderEvent, key: string, traceId: string): number {
  return Math.imul(id + note.length, key.charCodeAt(key.length - 1)) + traceId.charCodeAt(0);
}

/**
 * What the handlers on all threads have read. Each thread writes only its own 128-byte slot, so counting needs
 * no atomics; the totals are exact once the contender has reported that its handlers are done.
 */
export class Tally {
  readonly memory: SharedArrayBuffer;
  readonly #words: Int32Array;
  readonly #slot = (threadId % SLOTS) * SLOT_WORDS;

  constructor(memory = new SharedArrayBuffer(SLOTS * SLOT_WORDS * Int32Array.BYTES_PER_ELEMENT)) {
    this.memory = memory;
    this.#words = new Int32Array(memory);
  }

  readBytes(payload: Uint8Array): void {
    this.#add(checksumOfBytes(payload));
  }

  readText(payload: string): void {
    this.#add(checksumOfText(payload));
  }

  readOrder(event: OrderEvent, key: string, traceId: string): void {
    this.#add(checksumOfOrder(event, key, traceId));
  }

  /** Adds what another process has read. */
  merge({ count, checksum }: Totals): void {
    this.#words[this.#slot + COUNT]! += count;
    this.#words[this.#slot + CHECKSUM]! += checksum;
  }

  totals(): Totals {
    const totals = { count: 0, checksum: 0 };
    for (let slot = 0; slot < this.#words.length; slot += SLOT_WORDS) {
      totals.count += Atomics.load(this.#words, slot + COUNT);
      totals.checksum = (totals.checksum + Atomics.load(this.#words, slot + CHECKSUM)) | 0;
    }
    return totals;
  }

  reset(): void {
    this.#words.fill(0);
  }

  #add(checksum: number): void {
    this.#words[this.#slot + COUNT]! += 1;
    this.#words[this.#slot + CHECKSUM]! += checksum;
  }
}
