import { Deferred } from './deferred.js';

/** Promises that wait for a state. Whoever changes the state calls `check`. */
export class Conditions {
  readonly #waiting = new Map<Deferred, () => boolean>();

  /** Rejects if `holds` throws. */
  until(holds: () => boolean): Promise<void> {
    const waiter = new Deferred();
    this.#waiting.set(waiter, holds);
    this.#test(waiter, holds);
    return waiter.promise;
  }

  check(): void {
    if (this.#waiting.size > 0) for (const [waiter, holds] of this.#waiting) this.#test(waiter, holds);
  }

  #test(waiter: Deferred, holds: () => boolean): void {
    try {
      if (!holds()) return;
      waiter.resolve();
    } catch (error) {
      waiter.reject(error);
    }
    this.#waiting.delete(waiter);
  }
}
