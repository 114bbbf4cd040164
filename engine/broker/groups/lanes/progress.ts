import type { Saver, JournalSection } from '../../../log/journal.js';
import { sumOf } from '../../../support/collections.js';
import { type Range, RangeSet } from '../../../support/range-set.js';

/** Above every real sequence, and small enough for exact arithmetic. */
export const SEQUENCE_LIMIT = Number.MAX_SAFE_INTEGER;

/** A message that has been running at this many crashes in a row runs alone. */
export const CRASHES_BEFORE_ISOLATION = 2;

export interface Failure {
  /** Deliveries charged so far. */
  readonly deliveries: number;
  /** Wall-clock time of the next delivery. */
  readonly dueAtMs: number;
  /** The whole wait for it, which bounds the harm of a clock that is set back. */
  readonly delayMs?: number;
  /** At how many crashes in a row it was running. */
  readonly crashes?: number;
}

/** Applied in order, starting from "nothing is settled". */
interface ProgressRecord {
  settled: Range[];
  failures: [
    sequence: number,
    deliveries: number,
    dueAtMs: number,
    crashes: number | boolean,
    delayMs?: number,
  ][];
  missed: number;
}

/** What outlives a restart of a group's work on one log: what is settled, and what has failed how often. */
export class Progress implements Saver {
  readonly settled = new RangeSet();
  /** The sequences that have a Failure. */
  readonly failed = new RangeSet();
  missed = 0;
  readonly #failures = new Map<number, Failure>();
  /** Given out at most once: unsettled while this process lives, and settled to any later one. */
  readonly #spent = new RangeSet();
  readonly #journal: JournalSection;
  readonly #key: string;
  #newlySettled = new RangeSet();
  #newlyFailed = new Set<number>();
  /** How much has been appended since the whole state was written. Infinity: the next save must be whole. */
  #appendedItems = Infinity;
  #isDiscarded = false;

  /** Starts from what the journal holds under `key`, unless `settled` is given. */
  constructor(journal: JournalSection, key: string, settled?: Iterable<Range>) {
    this.#journal = journal;
    this.#key = key;
    const records = settled ? [{ settled: [...settled], failures: [], missed: 0 }] : journal.records(key);
    for (const record of records as ProgressRecord[]) {
      for (const [from, to] of record.settled) this.#settle(from, to);
      for (const [sequence, deliveries, dueAtMs, crashes, delayMs] of record.failures) {
        // Up to version 0.3, `true` in this place said that the message must run alone.
        const count = crashes === true ? CRASHES_BEFORE_ISOLATION : Number(crashes);
        this.#setFailure(sequence, { deliveries, dueAtMs, delayMs: delayMs ?? undefined, crashes: count });
      }
      this.missed = record.missed;
    }
    if (settled) journal.touch(this);
  }

  /** Everything below is settled. */
  get floor(): number {
    return this.settled.firstAbsent(1);
  }

  unsettledBefore(end: number): number {
    const settledAbove = sumOf(this.settled.within(end, SEQUENCE_LIMIT), ([from, to]) => to - from);
    return end - 1 - (this.settled.size - settledAbove);
  }

  failureOf(sequence: number): Failure | undefined {
    return this.#failures.get(sequence);
  }

  settle(from: number, to: number): void {
    this.#settle(from, to);
    this.#spent.remove(from, to);
    if (this.#appendedItems !== Infinity) this.#newlySettled.add(from, to);
    this.#journal.touch(this);
  }

  /** Makes the sequences new to the group again. Returns whether that changed anything. */
  unsettle(from: number, to: number): boolean {
    if (this.settled.remove(from, to) + this.#forgetFailures(from, to) === 0) return false;
    this.#saveWhole();
    return true;
  }

  setFailure(sequence: number, failure: Failure): void {
    this.#setFailure(sequence, failure);
    if (this.#appendedItems !== Infinity) this.#newlyFailed.add(sequence);
    this.#journal.touch(this);
  }

  spend(from: number, to: number): void {
    this.#spent.add(from, to);
    this.#saveWhole();
  }

  refund(from: number, to: number): void {
    if (this.#spent.remove(from, to) > 0) this.#saveWhole();
  }

  /** Removes the saved state. Later changes are not saved. */
  discard(): void {
    this.#isDiscarded = true;
    this.#journal.delete(this.#key);
  }

  save(): void {
    if (this.#isDiscarded) return;
    this.#appendedItems += 1 + this.#newlySettled.rangeCount + this.#newlyFailed.size;
    if (this.#appendedItems >= this.settled.rangeCount + this.#failures.size) {
      this.#journal.put(this.#key, this.#record([...this.settled, ...this.#spent], this.#failures.keys()));
      this.#appendedItems = 0;
    } else this.#journal.append(this.#key, this.#record([...this.#newlySettled], this.#newlyFailed));
    this.#newlySettled = new RangeSet();
    this.#newlyFailed = new Set();
  }

  #saveWhole(): void {
    this.#appendedItems = Infinity;
    this.#journal.touch(this);
  }

  #record(settled: Range[], failedSequences: Iterable<number>): ProgressRecord {
    const failures: ProgressRecord['failures'] = [];
    for (const sequence of failedSequences) {
      const failure = this.#failures.get(sequence);
      if (failure && !this.#spent.has(sequence))
        failures.push([sequence, failure.deliveries, failure.dueAtMs, failure.crashes ?? 0, failure.delayMs]);
    }
    return { settled, failures, missed: this.missed };
  }

  #settle(from: number, to: number): void {
    this.settled.add(from, to);
    this.#forgetFailures(from, to);
  }

  #setFailure(sequence: number, failure: Failure): void {
    this.#failures.set(sequence, failure);
    this.failed.add(sequence, sequence + 1);
  }

  #forgetFailures(from: number, to: number): number {
    if (this.failed.size === 0) return 0;
    for (const [first, end] of this.failed.within(from, to)) {
      for (let sequence = first; sequence < end; sequence++) this.#failures.delete(sequence);
    }
    return this.failed.remove(from, to);
  }
}
