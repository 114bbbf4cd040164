import type { ConsumerPolicy } from '../../../protocol/settings.js';
import type { Alarm } from '../../../support/time.js';

/** Applies `pullIntervalMs`: a member gets at most `batchSize` messages in each interval. */
export class PullPace {
  readonly #policy: ConsumerPolicy;
  #leftCount = 0;
  #endsAtMs = 0;

  constructor(policy: ConsumerPolicy) {
    this.#policy = policy;
  }

  /** Lowers `max`. If that leaves nothing, `retry` rings at the next interval. */
  allowance(max: number, nowMs: number, retry: Alarm): number {
    if (this.#policy.pullIntervalMs === 0) return max;
    if (nowMs >= this.#endsAtMs) this.#leftCount = this.#policy.batchSize;
    if (this.#leftCount === 0) retry.ringBy(this.#endsAtMs);
    return Math.min(max, this.#leftCount);
  }

  granted(count: number, nowMs: number): void {
    if (nowMs >= this.#endsAtMs) this.#endsAtMs = nowMs + this.#policy.pullIntervalMs;
    this.#leftCount -= count;
  }
}
