import { firstIndexWhere } from '../../support/collections.js';

/**
 * When a lease's messages are overdue. The holder reads no clock: a message counts as started when a sweep
 * first sees it so, which makes a deadline a little late and never early.
 */
export class Deadlines {
  /** The last sweep that saw the cursor move. Infinity until the lease is sent. */
  movedAtMs = Infinity;
  readonly #limitMs: number;
  #sightings: { startedCount: number; atMs: number }[] = [];
  #restartedAtMs: Map<number, number> | undefined;

  constructor(limitMs: number) {
    this.#limitMs = limitMs;
  }

  sent(nowMs: number): void {
    this.movedAtMs = nowMs;
  }

  see(startedCount: number, nowMs: number): void {
    if (startedCount === (this.#sightings.at(-1)?.startedCount ?? 0)) return;
    this.#sightings.push({ startedCount, atMs: nowMs });
    this.movedAtMs = nowMs;
  }

  restart(index: number, nowMs: number): void {
    (this.#restartedAtMs ??= new Map()).set(index, nowMs);
  }

  restartAll(startedCount: number, nowMs: number): void {
    this.#sightings = [{ startedCount, atMs: nowMs }];
    this.#restartedAtMs = undefined;
  }

  mayHaveOverdue(nowMs: number): boolean {
    return (this.#sightings[0]?.atMs ?? Infinity) + this.#limitMs <= nowMs;
  }

  isOverdue(index: number, nowMs: number): boolean {
    const sightings = this.#sightings;
    const seenAtMs =
      sightings[firstIndexWhere(sightings.length, (at) => sightings[at]!.startedCount > index)]?.atMs;
    return Math.max(seenAtMs ?? nowMs, this.#restartedAtMs?.get(index) ?? 0) + this.#limitMs <= nowMs;
  }
}
