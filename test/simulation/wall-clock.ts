export const HOUR_MS = 3_600_000;
const YEAR_MS = 365 * 24 * HOUR_MS;
/** Longer than any clock is wrong. */
export const AGES_MS = 10 * YEAR_MS;

const EPOCH_MS = Date.UTC(2027, 0, 1);
const STEPS_MS = [2000, 8000, 90_000, HOUR_MS, 24 * HOUR_MS, YEAR_MS, YEAR_MS];

/** A machine's wall clock. It runs with virtual time, and may be set wrong and corrected. */
export class WallClock {
  errorMs = 0;
  /** The furthest that it has been wrong, each way. */
  mostAheadMs = 0;
  mostBehindMs = 0;
  /** The sum of all steps forward, which no program can tell from time that has passed. */
  skippedMs = 0;
  #random;
  #trace;

  constructor(random, trace) {
    this.#random = random;
    this.#trace = trace;
  }

  timeAt(virtualMs) {
    return EPOCH_MS + Math.floor(virtualMs) + this.errorMs;
  }

  step(when) {
    const random = this.#random;
    const isCorrection = this.errorMs !== 0 && random.chance(0.8);
    this.set(isCorrection ? 0 : random.pick([1, -1]) * random.pick(STEPS_MS), when);
  }

  set(errorMs, when) {
    const stepMs = errorMs - this.errorMs;
    if (stepMs === 0) return;
    this.errorMs = errorMs;
    this.mostAheadMs = Math.max(this.mostAheadMs, errorMs);
    this.mostBehindMs = Math.max(this.mostBehindMs, -errorMs);
    this.skippedMs += Math.max(0, stepMs);
    this.#trace.event(`clock steps ${stepMs > 0 ? 'forward' : 'back'} ${when}`);
    this.#trace.note(`the clock is off by ${errorMs} ms`);
  }
}
