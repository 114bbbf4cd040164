import { firstIndexWhere } from './collections.js';

/** The integers from `from` up to, but without, `to`. */
export type Range = readonly [from: number, to: number];

/** Blocks keep the cost of a change flat when a set holds a hundred thousand ranges. */
const MAX_BLOCK_RANGES = 256;

/** A set of finite integers, held as sorted ranges that neither overlap nor touch. Its two ends are the fastest. */
export class RangeSet {
  /** No block is empty. */
  readonly #blocks: Range[][] = [];
  /** How many integers the set holds. */
  size = 0;
  rangeCount = 0;

  constructor(ranges: Iterable<Range> = []) {
    for (const [from, to] of ranges) this.add(from, to);
  }

  *[Symbol.iterator](): Generator<Range> {
    for (const block of this.#blocks) yield* block;
  }

  /** The first range that ends after `value`: the one that holds it, or else the next one. */
  rangeFrom(value: number): Range | undefined {
    const first = this.#blocks[0]?.[0];
    if (first === undefined || first[1] > value) return first;
    const block = this.#blocks[this.#blockEndingAfter(value)];
    return block?.[indexEndingAfter(block, value)];
  }

  covers(from: number, to: number): boolean {
    return this.firstAbsent(from) >= to;
  }

  has(value: number): boolean {
    return this.firstAbsent(value) > value;
  }

  firstAbsent(from: number): number {
    const range = this.rangeFrom(from);
    return range && range[0] <= from ? range[1] : from;
  }

  /** The parts of [from, to) that are in the set. The set may change while this is iterated. */
  *within(from: number, to: number): Generator<Range> {
    for (let at = from; at < to;) {
      const range = this.rangeFrom(at);
      if (!range || range[0] >= to) return;
      yield [Math.max(range[0], at), Math.min(range[1], to)];
      at = range[1];
    }
  }

  /** The parts of [from, to) that are not in the set. The set may change while this is iterated. */
  *gaps(from: number, to: number): Generator<Range> {
    for (let at = this.firstAbsent(from); at < to;) {
      const end = Math.min(this.rangeFrom(at)?.[0] ?? to, to);
      yield [at, end];
      at = this.firstAbsent(end);
    }
  }

  /** Returns how many integers were new. */
  add(from: number, to: number): number {
    if (from >= to) return 0;
    if (this.#extendLast(from, to)) return to - from;
    const sizeBefore = this.size;
    for (
      let touching = this.rangeFrom(from - 1);
      touching && touching[0] <= to;
      touching = this.rangeFrom(from - 1)
    ) {
      from = Math.min(from, touching[0]);
      to = Math.max(to, touching[1]);
      this.#delete(touching);
    }
    this.#insert([from, to]);
    return this.size - sizeBefore;
  }

  /** Returns how many integers were there. `to` may be Infinity. */
  remove(from: number, to: number): number {
    if (from >= to || this.size === 0) return 0;
    if (this.#shortenFirst(from, to)) return to - from;
    const sizeBefore = this.size;
    for (let range = this.rangeFrom(from); range && range[0] < to; range = this.rangeFrom(from)) {
      this.#delete(range);
      if (range[0] < from) this.#insert([range[0], from]);
      if (range[1] > to) this.#insert([to, range[1]]);
    }
    return sizeBefore - this.size;
  }

  #extendLast(from: number, to: number): boolean {
    const block = this.#blocks.at(-1);
    const last = block?.at(-1);
    if (last?.[1] !== from) return false;
    block![block!.length - 1] = [last[0], to];
    this.size += to - from;
    return true;
  }

  #shortenFirst(from: number, to: number): boolean {
    const block = this.#blocks[0]!;
    const first = block[0]!;
    if (first[0] !== from || first[1] <= to) return false;
    block[0] = [to, first[1]];
    this.size -= to - from;
    return true;
  }

  #blockEndingAfter(value: number): number {
    return firstIndexWhere(this.#blocks.length, (index) => this.#blocks[index]!.at(-1)![1] > value);
  }

  #insert(range: Range): void {
    const blockIndex = Math.max(0, Math.min(this.#blockEndingAfter(range[0]), this.#blocks.length - 1));
    const block = (this.#blocks[blockIndex] ??= []);
    block.splice(indexEndingAfter(block, range[0]), 0, range);
    if (block.length > MAX_BLOCK_RANGES)
      this.#blocks.splice(blockIndex + 1, 0, block.splice(MAX_BLOCK_RANGES / 2));
    this.size += range[1] - range[0];
    this.rangeCount++;
  }

  #delete(range: Range): void {
    const blockIndex = this.#blockEndingAfter(range[0]);
    const block = this.#blocks[blockIndex]!;
    block.splice(indexEndingAfter(block, range[0]), 1);
    if (block.length === 0) this.#blocks.splice(blockIndex, 1);
    this.size -= range[1] - range[0];
    this.rangeCount--;
  }
}

function indexEndingAfter(block: Range[], value: number): number {
  return firstIndexWhere(block.length, (index) => block[index]![1] > value);
}

/** The integer that follows the first `count` of those in `ranges`, or all of them if there are fewer. */
export function skipOver(ranges: Iterable<Range>, count: number): number {
  let end = 0;
  for (const [from, to] of ranges) {
    end = Math.min(to, from + count);
    if ((count -= to - from) <= 0) break;
  }
  return end;
}
