import { failureOf, Lane, type LaneOptions } from '../../../broker/groups/lanes/lane.js';
import { Progress, type Failure } from '../../../broker/groups/lanes/progress.js';
import { NO_JOURNAL } from '../../../log/journal.js';
import { forEachRange, type Run } from '../../../protocol/run.js';
import { ignore } from '../../../support/promises.js';

export interface LaneEvents {
  /** Whether a failed message waits in this process, and not in the cluster. */
  readonly retriesHere: boolean;
  settled(from: number, to: number): void;
  failed(sequence: number, failure: Failure): void;
  givenBack(from: number, to: number): void;
  /** Returns the sequence under which the message is in the lane now, if it is. */
  succeededLate(sequence: number): number | undefined;
}

/** A lane whose results go back to the cluster. Its sequences number the deliveries to this process. */
export class InboxLane extends Lane {
  readonly #events: LaneEvents;

  constructor(options: Omit<LaneOptions, 'missed'>, events: LaneEvents) {
    // JetStream does not tell what has expired unread.
    super(new Progress(NO_JOURNAL, ''), { ...options, missed: ignore });
    this.#events = events;
  }

  override settle(from: number, to: number): void {
    super.settle(from, to);
    this.#events.settled(from, to);
  }

  override giveBack(from: number, to: number): void {
    this.#events.givenBack(from, to);
    super.giveBack(from, to);
  }

  override settleLate(sequence: number): void {
    const current = this.#events.succeededLate(sequence);
    if (current === undefined) return;
    super.settleLate(current);
    if (!this.hasSucceeded(current)) this.#events.settled(current, current + 1);
  }

  override postpone(sequence: number, deliveries: number, delayMs: number, crashes = 0): void {
    if (this.#events.retriesHere) super.postpone(sequence, deliveries, delayMs, crashes);
    else super.settle(sequence, sequence + 1);
    this.#events.failed(sequence, failureOf(deliveries, delayMs, crashes));
  }

  /** Gives up the messages before `end` that nobody has a lease on, and returns them. */
  release(end: number): Run {
    const run = this.take({ max: Infinity, maxFresh: Infinity, end, serial: false });
    forEachRange(run, 0, run.count, (from, to) => super.settle(from, to));
    return run;
  }
}
