import { steadyMs, type Alarm } from '../../../support/time.js';

const RETRY_MS = 100;

/** A group's last failure to read that may pass. Nothing is leased for a moment after it. */
export class ReadFault {
  #last = { message: '', retryAtMs: -Infinity };

  /** Why messages cannot be read at the moment. */
  get message(): string | undefined {
    return steadyMs() < this.#last.retryAtMs + 5 * RETRY_MS ? this.#last.message : undefined;
  }

  note(message: string, retry: Alarm): void {
    this.#last = { message, retryAtMs: steadyMs() + RETRY_MS };
    retry.ringWithin(RETRY_MS);
  }

  /** If not, `retry` rings when it is. */
  isOver(nowMs: number, retry: Alarm): boolean {
    if (nowMs < this.#last.retryAtMs) retry.ringBy(this.#last.retryAtMs);
    return nowMs >= this.#last.retryAtMs;
  }
}
