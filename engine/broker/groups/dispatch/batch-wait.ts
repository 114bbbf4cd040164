import type { Alarm } from '../../../support/time.js';
import type { Subscriber } from '../member.js';

/** Applies `batchMaxTimeToWaitMs`: a subscriber gets whole batches, or what there is once it has waited that long. */
export class BatchWait {
  readonly #unit: number;
  readonly #waitMs: number;
  /** When the subscriber first found less than a batch waiting. */
  #shortSinceMs: number | undefined;

  constructor({ unit, member }: Subscriber) {
    this.#unit = unit;
    this.#waitMs = member.policy.batchMaxTimeToWaitMs;
  }

  /** Lowers `max`. If that holds messages back, `retry` rings at the end of the wait. */
  allowance(max: number, readyCount: (max: number) => number, nowMs: number, retry: Alarm): number {
    if (this.#unit === 1 || max === 0) return max;
    const available = Math.min(readyCount(max), max);
    if (available >= this.#unit) return available - (available % this.#unit);
    this.#shortSinceMs = available > 0 ? (this.#shortSinceMs ?? nowMs) : undefined;
    const dueMs = (this.#shortSinceMs ?? Infinity) + this.#waitMs;
    if (dueMs <= nowMs || available === max) return available;
    retry.ringBy(dueMs);
    return 0;
  }
}
