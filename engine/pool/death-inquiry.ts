import { Alarm, within } from '../support/alarm.js';
import { steadyMs } from '../support/clock.js';
import { loadError } from '../support/common-errors.js';
import { Deferred } from '../support/deferred.js';
import type { RingstationError } from '../support/errors.js';
import type { PoolThread } from './pool-thread.js';
import type { Share } from './share.js';

export interface Remedies {
  warn(message: string): void;
  tryLater(share: Share, error: RingstationError): void;
  fail(share: Share, error: RingstationError): void;
  suspend(share: Share, absence: Promise<unknown>): void;
}

/** A thread that dies this often in a row, with no message to blame, is being killed by a module or cannot start. */
const MAX_IDLE_DEATHS = 3;
const PROVEN_AFTER_MS = 1000;
/** The longest that a thread's other modules stay off it for the trial of one. */
const TRIAL_PATIENCE_MS = 10_000;

/** Among equals the newest goes first: the others ran well before it came. If it is not the cause, their turn comes. */
const bySuspicion = (a: Share, b: Share): number =>
  Number(a.isProven) - Number(b.isProven) || a.failures - b.failures;

/** Finds the module that keeps ending a slot's thread. It is ended only if it has had the thread to itself. */
export class DeathInquiry {
  readonly #remedies: Remedies;
  #idleDeaths = 0;
  /** The share that has the thread to itself, to show whether it is what ends it. */
  #trial: { share: Share; over: Deferred } | undefined;

  constructor(remedies: Remedies) {
    this.#remedies = remedies;
  }

  started(share: Share): void {
    const trial = this.#trial;
    if (trial?.share !== share) return;
    const acquit = (): void => {
      if (this.#trial !== trial) return;
      share.isProven = true;
      this.#endTrial();
    };
    new Alarm(acquit, { keepsAlive: false }).ringWithin(PROVEN_AFTER_MS);
  }

  left(share: Share): void {
    if (this.#trial?.share === share) this.#endTrial();
  }

  reset(): void {
    this.#idleDeaths = 0;
  }

  died(dead: PoolThread, death: string, present: Share[], loading: Share | undefined): void {
    const isAlone = present.length === 1;
    const isPlain = isAlone && dead.hasBegun && !dead.isReused && (loading ?? this.#trial) !== undefined;
    this.#endTrial();
    for (const share of present) {
      const hasLasted = share.runningSinceMs + PROVEN_AFTER_MS < steadyMs();
      if (hasLasted || (dead.hasHandled && isAlone)) Object.assign(share, { isProven: true, failures: 0 });
      share.runningSinceMs = Infinity;
    }
    this.#idleDeaths = dead.hasHandled ? 0 : this.#idleDeaths + 1;
    if (dead.hasHandled || (this.#idleDeaths < MAX_IDLE_DEATHS && !isPlain))
      return this.#remedies.warn(`A pool thread was replaced: ${death}`);
    this.reset();
    if (!dead.hasBegun) return this.#couldNotStart(present, death);
    const suspect = loading ?? present.toReversed().toSorted(bySuspicion)[0];
    if (!suspect) return;
    const error = loadError(
      `${suspect.job.label} ends its thread before it has handled any message (${death}).`,
    );
    if (suspect.isProven) this.#remedies.tryLater(suspect, error);
    else if (isAlone) this.#remedies.fail(suspect, error);
    else this.#beginTrial(suspect, present);
  }

  #couldNotStart(present: Share[], death: string): void {
    const error = loadError(`A pool thread could not start: ${death}`);
    for (const share of present) this.#remedies[share.hasRun ? 'tryLater' : 'fail'](share, error);
  }

  #beginTrial(share: Share, present: Share[]): void {
    this.#trial = { share, over: new Deferred() };
    const over = within(TRIAL_PATIENCE_MS, this.#trial.over.promise);
    for (const other of present) if (other !== share) this.#remedies.suspend(other, over);
  }

  #endTrial(): void {
    this.#trial?.over.resolve();
    this.#trial = undefined;
  }
}
