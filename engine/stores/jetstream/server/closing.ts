import type { Conditions } from '../../../support/promises.js';
import { messageOf } from '../../../support/thrown.js';
import { Alarm, steadyMs } from '../../../support/time.js';
import type { Server } from './server.js';

interface ClosingParts {
  server: Server;
  conditions: Conditions;
  warn(message: string): void;
  /** Whether any message is waiting for the server. */
  isPublishing(): boolean;
  abandon(): void;
}

/** Past the deadline of a close, nothing waits for the server for longer than this. */
export const GRACE_MS = 1000;

/** Silence is counted in looks, so that time in which this thread could not run is not held against the server. */
const LOOKS = 10;

/** Ends a close on time. Past its deadline, what was accepted is still stored for as long as the server keeps answering. */
export class Closing {
  hasBegun = false;
  /** On the steady clock. Infinity until the broker closes. */
  deadlineMs = Infinity;
  /** From then on, functions and sinks take no new messages here. */
  hasFinishedHops = false;
  readonly #parts: ClosingParts;
  readonly #unfinished = new Set<Promise<unknown>>();
  readonly #alarm = new Alarm(() => this.#look());
  #answerCount = 0;
  #silentLooks = 0;

  constructor(parts: ClosingParts) {
    this.#parts = parts;
  }

  get isWaiting(): boolean {
    return this.#unfinished.size > 0;
  }

  /** For work that nobody awaits, and that a close must not cut short. */
  waitFor(work: Promise<unknown>): void {
    const finished = work
      .catch((error: unknown) => this.#parts.warn(messageOf(error)))
      .then(() => {
        this.#unfinished.delete(finished);
        this.#parts.conditions.check();
      });
    this.#unfinished.add(finished);
  }

  /** Leaves an earlier deadline in place. */
  begin(timeoutMs: number): void {
    this.hasBegun = true;
    this.deadlineMs = Math.min(this.deadlineMs, steadyMs() + timeoutMs);
    this.#alarm.ringBy(this.deadlineMs - GRACE_MS);
  }

  cancel(): void {
    this.#alarm.cancel();
  }

  #look(): void {
    const { answerCount, openCount } = this.#parts.server;
    const isSilent =
      answerCount === this.#answerCount && (openCount > 0 || this.isWaiting || this.#parts.isPublishing());
    [this.#answerCount, this.#silentLooks] = [answerCount, isSilent ? this.#silentLooks + 1 : 0];
    if (this.#silentLooks >= LOOKS && steadyMs() >= this.deadlineMs) this.#parts.abandon();
    else this.#alarm.ringWithin(GRACE_MS / LOOKS);
  }
}
