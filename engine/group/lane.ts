import type { Ordering } from '../backend/settings.js';
import type { Frame } from '../frame/frame.js';
import { steadyMs } from '../support/clock.js';
import { PairHeap } from '../support/pair-heap.js';
import { RangeSet } from '../support/range-set.js';
import { afterCrash } from './crashes.js';
import { KeyedQueue } from './keyed-queue.js';
import { SEQUENCE_LIMIT, type Failure, type Progress } from './progress.js';
import { OpenQueue, type Queue, type TakeLimits } from './queue.js';
import { type Run, runOfSequences } from './run.js';

const NOTHING = runOfSequences([]);

export const failureOf = (deliveries: number, delayMs: number, crashes = 0): Failure => ({
  deliveries,
  dueAtMs: Math.ceil(Date.now() + delayMs),
  delayMs: Math.ceil(delayMs),
  crashes,
});

/**
 * One group's work on one log. An unsettled message is in exactly one place: in the queue, leased (from
 * `take` until `settle`, `giveBack` or `postpone`), or resting until its retry is due.
 */
export class Lane {
  readonly progress: Progress;
  readonly ordering: Ordering;
  leasedCount = 0;
  /** Messages that were in a lease when the last process crashed, and have not been leased since. */
  toTrace = new RangeSet();
  /** Messages whose overdue delivery has succeeded while a later one is out. */
  readonly #succeeded = new Set<number>();
  readonly #queue: Queue;
  /** When each resting message is due, on the steady clock. The heap may also hold entries that have left. */
  readonly #resting = new Map<number, number>();
  readonly #dueOrder = new PairHeap();

  constructor(progress: Progress, ordering: Ordering, frameAt: (sequence: number) => Frame) {
    this.progress = progress;
    this.ordering = ordering;
    const unsettled = progress.settled.gaps(1, SEQUENCE_LIMIT);
    this.#queue = ordering === 'key' ? new KeyedQueue(unsettled, frameAt) : new OpenQueue(unsettled);
    for (const [from, to] of progress.failed) {
      for (let sequence = from; sequence < to; sequence++) this.awaitRetry(sequence);
    }
  }

  /** Messages that wait for a retry or for their key. */
  get pendingCount(): number {
    return this.#resting.size + this.#queue.blockedCount;
  }

  /** When `wake` next has something to do. */
  get nextDueMs(): number {
    return this.#resting.size > 0 ? this.#dueOrder.topRank : Infinity;
  }

  readyCount(end: number, max: number): number {
    return this.#isHeldUp() ? 0 : this.#queue.readyCount(end, max);
  }

  take(limits: TakeLimits): Run {
    const run = this.#isHeldUp() ? NOTHING : this.#queue.take(limits);
    this.leasedCount += run.count;
    return run;
  }

  settle(from: number, to: number): void {
    this.leasedCount -= to - from;
    this.#queue.done(from, to);
    this.#takeSucceeded(from, to);
    this.progress.settle(from, to);
  }

  /** Returns how many of the messages were forgotten while they were leased, and so are missed after all. */
  giveBack(from: number, to: number): number {
    this.leasedCount -= to - from;
    this.#queue.giveBack(from, to);
    this.progress.refund(from, to);
    let missed = 0;
    for (const range of this.progress.settled.within(from, to)) missed += this.#queue.forget(...range);
    return missed - this.#takeSucceeded(from, to);
  }

  /** Gives back one message, to be delivered after `delayMs`. Returns the same as `giveBack`. */
  postpone(sequence: number, deliveries: number, delayMs: number, crashes = 0): number {
    if (this.progress.settled.has(sequence)) return this.giveBack(sequence, sequence + 1);
    this.progress.setFailure(sequence, failureOf(deliveries, delayMs, crashes));
    if (delayMs === 0) return this.giveBack(sequence, sequence + 1);
    this.leasedCount--;
    this.progress.refund(sequence, sequence + 1);
    this.#rest(sequence, delayMs);
    return 0;
  }

  /** Holds back a message that has a Failure from before, and has not been taken, until its retry is due. */
  awaitRetry(sequence: number): void {
    this.#queue.hold(sequence);
    const { deliveries, dueAtMs, delayMs = Infinity, crashes } = this.progress.failureOf(sequence)!;
    const leftMs = dueAtMs - Date.now();
    if (leftMs > delayMs + 1) this.progress.setFailure(sequence, failureOf(deliveries, delayMs, crashes));
    this.#rest(sequence, Math.min(leftMs, delayMs));
  }

  /** For a message that was running when the last process crashed, and has not been taken since. */
  countCrash(sequence: number, circumstances: Parameters<typeof afterCrash>[1]): void {
    if (this.progress.settled.has(sequence)) return;
    const { deliveries, crashes } = afterCrash(this.progress.failureOf(sequence), circumstances);
    this.progress.setFailure(sequence, failureOf(deliveries, 0, crashes));
    this.awaitRetry(sequence);
  }

  /** An overdue delivery has succeeded after all. */
  settleLate(sequence: number): void {
    if (!this.progress.settled.has(sequence) && this.forget(sequence, sequence + 1) === 0)
      this.#succeeded.add(sequence);
  }

  hasSucceeded(sequence: number): boolean {
    return this.#succeeded.has(sequence);
  }

  /** Queues the retries that are due. */
  wake(nowMs: number): void {
    while (this.#dueOrder.topRank <= nowMs) {
      const dueMs = this.#dueOrder.topRank;
      const sequence = this.#dueOrder.pop();
      if (this.#resting.get(sequence) === dueMs) this.#requeue(sequence);
    }
  }

  /** Gives up on messages that have left the log. Returns how many were waiting; leased ones run their course. */
  forget(from: number, to: number): number {
    let missed = 0;
    for (const [first, end] of this.progress.settled.gaps(from, to)) {
      for (const [failedFrom, failedTo] of this.progress.failed.within(first, end)) {
        for (let sequence = failedFrom; sequence < failedTo; sequence++) this.#requeue(sequence);
      }
      missed += this.#queue.forget(first, end);
      this.progress.settle(first, end);
    }
    return missed;
  }

  /** Delivers a settled message again, as a new one. */
  reopen(sequence: number): void {
    if (this.progress.unsettle(sequence, sequence + 1)) this.#queue.admit(sequence, sequence + 1);
  }

  #takeSucceeded(from: number, to: number): number {
    const { size } = this.#succeeded;
    if (size > 0) for (let sequence = from; sequence < to; sequence++) this.#succeeded.delete(sequence);
    return size - this.#succeeded.size;
  }

  #isHeldUp(): boolean {
    return this.ordering === 'partition' && this.leasedCount + this.#resting.size > 0;
  }

  #rest(sequence: number, delayMs: number): void {
    const dueMs = steadyMs() + delayMs;
    this.#resting.set(sequence, dueMs);
    this.#dueOrder.push(dueMs, sequence);
  }

  #requeue(sequence: number): void {
    if (this.#resting.delete(sequence)) this.#queue.giveBack(sequence, sequence + 1);
  }
}
