import { steadyMs } from './clock.js';
import { timers } from './timers.js';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A timer that takes any duration, Infinity included, and never rings early. */
export class Alarm {
  readonly #ring: () => void;
  readonly #keepsAlive: boolean;
  #timer: NodeJS.Timeout | undefined;
  #atMs = Infinity;

  constructor(ring: () => void, { keepsAlive = true } = {}) {
    this.#ring = ring;
    this.#keepsAlive = keepsAlive;
  }

  /** Leaves an earlier time in place. */
  ringBy(atMs: number): this {
    if (atMs < this.#atMs) {
      this.#atMs = atMs;
      this.#arm();
    }
    return this;
  }

  ringWithin(delayMs: number): this {
    return this.ringBy(steadyMs() + delayMs);
  }

  ringNow(): void {
    this.cancel();
    this.#ring();
  }

  cancel(): void {
    timers.clearTimeout(this.#timer);
    this.#atMs = Infinity;
  }

  #arm(): void {
    timers.clearTimeout(this.#timer);
    const delayMs = Math.min(Math.max(Math.ceil(this.#atMs - steadyMs()), 1), LONGEST_TIMER_MS);
    this.#timer = timers.setTimeout(this.#wake, delayMs);
    if (!this.#keepsAlive) this.#timer.unref();
  }

  readonly #wake = (): void => {
    if (steadyMs() < this.#atMs) return this.#arm();
    this.#atMs = Infinity;
    this.#ring();
  };
}

/** Resolves to whether `work` finished in time. */
export function within(timeoutMs: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const alarm = new Alarm(() => resolve(false)).ringWithin(timeoutMs);
    void work.then(() => resolve(true), reject).finally(() => alarm.cancel());
  });
}
