import { Alarm } from '../support/alarm.js';
import { steadyMs } from '../support/clock.js';

interface Closable {
  /** Whether anything is waiting for the server. */
  isWaiting(): boolean;
  /** Rises with each request that succeeds and each message that is confirmed. */
  answerCount(): number;
  abandon(): void;
}

/** Past the deadline of a close, nothing waits for the server for longer than this. */
export const GRACE_MS = 1000;

/** Silence is counted in looks, so that time in which this thread could not run is not held against the server. */
const LOOKS = 10;

/** Ends a close on time. Past its deadline, what was accepted is still stored for as long as the server keeps answering. */
export class CloseDeadline {
  /** On the steady clock. Infinity until the broker closes. */
  atMs = Infinity;
  readonly #closable: Closable;
  readonly #alarm = new Alarm(() => this.#look());
  #answerCount = 0;
  #silentLooks = 0;

  constructor(closable: Closable) {
    this.#closable = closable;
  }

  /** Leaves an earlier deadline in place. */
  setWithin(timeoutMs: number): void {
    this.atMs = Math.min(this.atMs, steadyMs() + timeoutMs);
    this.#alarm.ringBy(this.atMs - GRACE_MS);
  }

  cancel(): void {
    this.#alarm.cancel();
  }

  #look(): void {
    const answerCount = this.#closable.answerCount();
    const isSilent = answerCount === this.#answerCount && this.#closable.isWaiting();
    [this.#answerCount, this.#silentLooks] = [answerCount, isSilent ? this.#silentLooks + 1 : 0];
    if (this.#silentLooks >= LOOKS && steadyMs() >= this.atMs) this.#closable.abandon();
    else this.#alarm.ringWithin(GRACE_MS / LOOKS);
  }
}
