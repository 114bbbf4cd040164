import type { StationStats } from '../index.js';
import { PairHeap } from '../support/pair-heap.js';
import { type Entry, PAGE, type StationHandle } from './targets/target.js';

export type PartitionStats = StationStats['partitions'][number];

/** Reads one partition in order, a page at a time, up to `last`. */
export class Cursor {
  readonly partition: number;
  /** The first sequence that has not been read. */
  next: number;
  last: number;
  /** Told of sequences that were passed over because the station does not have them. */
  onGap: ((first: number, last: number) => void) | undefined;
  readonly #station: StationHandle;
  readonly #pageShare: number;

  /** `cursorCount` cursors hold a page at once. The more they are, the smaller each page is. */
  constructor(station: StationHandle, stats: PartitionStats, from: number, cursorCount = 1) {
    this.#station = station;
    this.#pageShare = 1 / Math.sqrt(cursorCount);
    this.partition = stats.partition;
    this.next = from;
    this.last = stats.lastSequence;
  }

  /** Empty at the end. */
  async page(): Promise<Entry[]> {
    const { partition, next: from, last } = this;
    if (from > last) return [];
    const limit = Math.min(Math.ceil(PAGE.count * this.#pageShare), last - from + 1);
    const maxBytes = Math.ceil(PAGE.sizeBytes * this.#pageShare);
    const read = await this.#station.read({ partition, from, limit, maxBytes });
    const page = read.filter((entry) => entry.getSequenceNumber() <= last);
    for (const entry of page) {
      this.skipTo(entry.getSequenceNumber());
      this.next++;
    }
    return page;
  }

  skipTo(sequence: number): void {
    if (sequence <= this.next) return;
    this.onGap?.(this.next, sequence - 1);
    this.next = sequence;
  }
}

/** The sequence of the `count`th message from the end of a partition that holds at least that many. */
export async function startOfLast(
  station: StationHandle,
  stats: PartitionStats,
  count: number,
): Promise<number> {
  // Drops and crashes leave gaps in the sequences. It is known how many are missing, but not where.
  let early = stats.firstSequence + stats.messages - count;
  let late = stats.lastSequence + 1 - count;
  while (count > 0 && early < late) {
    const middle = Math.ceil((early + late) / 2);
    const cursor = new Cursor(station, stats, middle);
    let found = 0;
    for (let page; found < count && (page = await cursor.page()).length > 0;) found += page.length;
    if (found >= count) early = middle;
    else late = middle - 1;
  }
  return late;
}

/** The messages of all the cursors in order of time, in batches. */
export async function* mergeByTime(cursors: Cursor[]): AsyncGenerator<Entry[]> {
  /** What is left of each cursor's page, with the next message last. */
  const pages: Entry[][] = cursors.map(() => []);
  const order = new PairHeap();
  const enqueue = (index: number): void => {
    const next = pages[index]!.at(-1);
    if (next) order.push(next.getTimeSent().getTime(), index);
  };
  const refill = async (index: number): Promise<void> => {
    pages[index] = (await cursors[index]!.page()).reverse();
    enqueue(index);
  };

  for (const index of cursors.keys()) await refill(index);
  let merged: Entry[] = [];
  while (order.size > 0) {
    const index = order.pop();
    const page = pages[index]!;
    // The last cursor that has messages needs no comparing.
    do merged.push(page.pop()!);
    while (order.size === 0 && page.length > 0);
    if (page.length === 0 || merged.length === PAGE.count) {
      yield merged;
      merged = [];
    }
    if (page.length === 0) await refill(index);
    else enqueue(index);
  }
}
