import { PairHeap } from '../../../support/pair-heap.js';

/** A delayed message's place in the order of release. */
export interface Due {
  timeMs: number;
  sequence: number;
}

export const isAfter = (timeMs: number, sequence: number, other: Due): boolean =>
  timeMs > other.timeMs || (timeMs === other.timeMs && sequence > other.sequence);

const NEVER: Due = { timeMs: Infinity, sequence: 0 };

/** The soonest of any number of delayed messages, in bounded memory. The others are found again in the log. */
export class DueOrder {
  /** Every message offered that is not after this is in the heap. */
  horizon = NEVER;
  readonly #maxSize: number;
  #heap = new PairHeap();

  constructor(maxSize = 2 ** 19) {
    this.#maxSize = maxSize;
  }

  /** Infinity when the heap is empty. */
  get nextTimeMs(): number {
    return this.#heap.topRank;
  }

  get needsRefill(): boolean {
    return this.#heap.size === 0 && this.horizon !== NEVER;
  }

  offer(timeMs: number, sequence: number): void {
    if (isAfter(timeMs, sequence, this.horizon)) return;
    this.#heap.push(timeMs, sequence);
    if (this.#heap.size < this.#maxSize) return;
    const sooner = new PairHeap();
    while (sooner.size < this.#maxSize / 2) {
      this.horizon = this.pop();
      sooner.push(this.horizon.timeMs, this.horizon.sequence);
    }
    this.#heap = sooner;
  }

  pop(): Due {
    return { timeMs: this.#heap.topRank, sequence: this.#heap.pop() };
  }
}
