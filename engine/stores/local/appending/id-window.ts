import { randomInt } from 'node:crypto';
import type { ColumnView } from '../../../frame/column-view.js';
import { murmur3 } from '../../../support/murmur3.js';

const NONE = -1;

/**
 * The message ids that a station has seen lately, compared byte for byte. Entries are numbered in order of
 * incoming, and each hash chain runs from new to old, so expiry only moves `#first`.
 */
export class IdWindow {
  readonly #seed = randomInt(2 ** 31);
  #first = 0;
  #end = 0;
  #heads = new Int32Array(1).fill(NONE);
  #older = new Int32Array(0);
  #hashes = new Int32Array(0);
  #timesMs = new Float64Array(0);
  #sequences = new Float64Array(0);
  #partitions = new Uint16Array(0);
  /** Entry i has the bytes from `#starts[i]` to `#starts[i + 1]`. */
  #starts = new Uint32Array(1);
  #bytes = new Uint8Array(0);

  get size(): number {
    return this.#end - this.#first;
  }

  /** Infinity when empty. */
  get newestTimeMs(): number {
    return this.size > 0 ? this.#timesMs[this.#end - 1]! : Infinity;
  }

  partitionOf(entry: number): number {
    return this.#partitions[entry]!;
  }

  sequenceOf(entry: number): number {
    return this.#sequences[entry]!;
  }

  hashOf(ids: ColumnView, row: number): number {
    return murmur3(ids.bytes, ids.startOf(row), ids.ends[row]!, this.#seed);
  }

  /** The entry with this id that is newer than `sinceMs`, or -1. It is valid until the next `add` or `expire`. */
  find(ids: ColumnView, row: number, hash: number, sinceMs: number): number {
    for (
      let entry = this.#heads[hash & (this.#heads.length - 1)]!;
      entry >= this.#first;
      entry = this.#older[entry]!
    ) {
      if (this.#hashes[entry] === hash && this.#timesMs[entry]! > sinceMs && this.#equals(entry, ids, row))
        return entry;
    }
    return NONE;
  }

  add(ids: ColumnView, row: number, hash: number, timeMs: number, partition: number, sequence: number): void {
    const from = ids.startOf(row);
    const length = ids.ends[row]! - from;
    if (this.#end === this.#hashes.length || this.#starts[this.#end]! + length > this.#bytes.length)
      this.#rebuild(length);
    const entry = this.#end++;
    const start = this.#starts[entry]!;
    const [source, bytes] = [ids.bytes, this.#bytes];
    for (let at = 0; at < length; at++) bytes[start + at] = source[from + at]!;
    this.#starts[entry + 1] = start + length;
    this.#hashes[entry] = hash;
    this.#timesMs[entry] = timeMs;
    this.#partitions[entry] = partition;
    this.#sequences[entry] = sequence;
    this.#link(entry);
  }

  /** Takes back the newest entries, whose messages could not be stored. */
  shrinkTo(size: number): void {
    while (this.size > size) {
      const entry = --this.#end;
      this.#heads[this.#hashes[entry]! & (this.#heads.length - 1)] = this.#older[entry]!;
    }
  }

  expire(sinceMs: number): void {
    while (this.#first < this.#end && this.#timesMs[this.#first]! <= sinceMs) this.#first++;
    if (this.#hashes.length > 1024 && this.size < this.#hashes.length / 8) this.#rebuild(0);
  }

  #equals(entry: number, ids: ColumnView, row: number): boolean {
    const own = this.#bytes.subarray(this.#starts[entry], this.#starts[entry + 1]);
    return ids.bytesAt(row).equals(own);
  }

  #link(entry: number): void {
    const bucket = this.#hashes[entry]! & (this.#heads.length - 1);
    this.#older[entry] = this.#heads[bucket]!;
    this.#heads[bucket] = entry;
  }

  /** Moves the live entries into arrays with as much room again. */
  #rebuild(extraBytes: number): void {
    const [first, end, size] = [this.#first, this.#end, this.size];
    const capacity = 2 * size + 64;
    const moved = <Values extends Int32Array | Float64Array | Uint16Array>(
      values: Values,
      target: Values,
    ): Values => {
      target.set(values.subarray(first, end));
      return target;
    };
    this.#hashes = moved(this.#hashes, new Int32Array(capacity));
    this.#timesMs = moved(this.#timesMs, new Float64Array(capacity));
    this.#sequences = moved(this.#sequences, new Float64Array(capacity));
    this.#partitions = moved(this.#partitions, new Uint16Array(capacity));

    const starts = new Uint32Array(capacity + 1);
    const firstByte = this.#starts[first]!;
    for (let entry = 0; entry <= size; entry++) starts[entry] = this.#starts[first + entry]! - firstByte;
    const liveBytes = this.#bytes.subarray(firstByte, this.#starts[end]);
    this.#bytes = new Uint8Array(Math.min(2 * liveBytes.length + extraBytes + 4096, 2 ** 32 - 1));
    this.#bytes.set(liveBytes);
    this.#starts = starts;

    this.#first = 0;
    this.#end = size;
    this.#older = new Int32Array(capacity);
    this.#heads = new Int32Array(2 ** Math.ceil(Math.log2(capacity))).fill(NONE);
    for (let entry = 0; entry < size; entry++) this.#link(entry);
  }
}
