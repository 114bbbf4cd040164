import { type ApiError, readStats, UNAUTHORIZED } from '../api.js';
import { token } from '../session.js';
import { type Figures, figuresOf } from './figures.js';
import { History } from './history.js';

const PERIOD_MS = 1000;
const PATIENCE_MS = 10_000;

/** Polls the statistics: one request at a time, and none while the tab is hidden or signed out. */
export class Monitor extends EventTarget {
  /** The last that came. */
  figures: Figures | undefined;
  history = new History();
  /** Why the last poll failed, if it did. */
  failure: ApiError | undefined;
  #timer: number | undefined;
  #request: AbortController | undefined;

  get isSignedIn(): boolean {
    return token.value !== undefined;
  }

  signIn(given: string): void {
    token.value = given;
    this.restart();
  }

  signOut(failure?: ApiError): void {
    token.value = undefined;
    this.figures = undefined;
    this.history = new History();
    this.failure = failure;
    this.restart();
  }

  restart(): void {
    clearTimeout(this.#timer);
    this.#request?.abort();
    if (this.isSignedIn && !document.hidden) void this.#poll();
    this.#announce();
  }

  async #poll(): Promise<void> {
    const startMs = performance.now();
    const { signal } = (this.#request = new AbortController());
    try {
      const reply = await readStats(AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]));
      if (signal.aborted) return;
      this.figures = figuresOf(reply, this.figures);
      this.history.add(this.figures);
      this.failure = undefined;
    } catch (error) {
      if (signal.aborted) return;
      this.failure = error as ApiError;
      if (this.failure.status === UNAUTHORIZED) return this.signOut(this.failure);
    }
    this.#timer = window.setTimeout(() => void this.#poll(), startMs + PERIOD_MS - performance.now());
    this.#announce();
  }

  #announce(): void {
    this.dispatchEvent(new Event('change'));
  }
}
