import { Alarm } from '../support/alarm.js';
import { sumOf } from '../support/collections.js';
import type { Tenure } from './tenure.js';

/** A receiver that shares a pool thread with others. */
export interface Neighbour {
  /** Its messages that are started and not settled. */
  readonly unsettledCount: number;
  readonly isProducing: boolean;
  wake(): void;
}

const PATIENCE_MS = 1000;

/** Clears a pool thread for a message that may have killed one, so that another death has a single cause. */
export class Solitude {
  readonly neighbours = new Set<Neighbour>();
  /** Shared with the pool's owner, to whom a death before any message means that a module is at fault. */
  readonly #hasHandled: Int32Array;
  #suspect: Tenure | undefined;
  /** A handler may be waiting for room that only a neighbour can make. Then the neighbours go on. */
  #hasGivenUp = false;
  readonly #alarm = new Alarm(() => this.#losePatience(), { keepsAlive: false });

  constructor(hasHandled: Int32Array) {
    this.#hasHandled = hasHandled;
  }

  get hasSuspect(): boolean {
    return this.#suspect !== undefined;
  }

  admits(tenure: Tenure): boolean {
    this.#hasHandled[0] = 1;
    if (this.#suspect?.isOver) this.#clear();
    if (!this.#suspect) {
      if (!tenure.lease.alone) return true;
      this.#suspect = tenure;
      this.#alarm.ringWithin(PATIENCE_MS);
    }
    if (tenure !== this.#suspect) return this.#hasGivenUp && !tenure.lease.alone;
    return tenure.startedCount > 0 || sumOf(this.neighbours, ({ unsettledCount }) => unsettledCount) === 0;
  }

  /** Call when messages have been settled or handed back. */
  changed(): void {
    if (!this.#suspect) return;
    if (this.#suspect.isOver) this.#clear();
    else if (
      this.#suspect.startedCount === 0 &&
      [...this.neighbours].every(({ unsettledCount }) => unsettledCount === 0)
    )
      this.#wakeAll();
  }

  #clear(): void {
    this.#suspect = undefined;
    this.#hasGivenUp = false;
    this.#alarm.cancel();
    this.#wakeAll();
  }

  #losePatience(): void {
    this.#hasGivenUp = [...this.neighbours].some(({ isProducing }) => isProducing);
    this.#alarm.ringWithin(PATIENCE_MS);
    this.changed();
    this.#wakeAll();
  }

  #wakeAll(): void {
    for (const neighbour of this.neighbours) neighbour.wake();
  }
}
