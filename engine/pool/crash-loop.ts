import { Deferred } from '../support/promises.js';
import { loadError, type RingstationError } from '../support/errors.js';
import { Alarm, steadyMs, within } from '../support/time.js';
import type { Assignment } from './assignment.js';
import type { PoolThread } from './pool-thread.js';

export interface Remedies {
  warn(message: string): void;
  tryLater(assignment: Assignment, error: RingstationError): void;
  fail(assignment: Assignment, error: RingstationError): void;
  suspend(assignment: Assignment, absence: Promise<unknown>): void;
}

/** A thread that dies this often in a row, with no message to blame, is being killed by a module or cannot start. */
const MAX_IDLE_DEATHS = 3;
const PROVEN_AFTER_MS = 1000;
/** The longest that a thread's other modules stay off it for the trial of one. */
const TRIAL_PATIENCE_MS = 10_000;

/** Among equals the newest goes first: the others ran well before it came. If it is not the cause, their turn comes. */
const bySuspicion = (a: Assignment, b: Assignment): number =>
  Number(a.isProven) - Number(b.isProven) || a.failures - b.failures;

/** Finds the module that keeps ending a slot's thread. It is ended only if it has had the thread to itself. */
export class CrashLoopDetector {
  readonly #remedies: Remedies;
  #idleDeaths = 0;
  /** The assignment that has the thread to itself, to show whether it is what ends it. */
  #trial: { assignment: Assignment; over: Deferred } | undefined;

  constructor(remedies: Remedies) {
    this.#remedies = remedies;
  }

  started(assignment: Assignment): void {
    const trial = this.#trial;
    if (trial?.assignment !== assignment) return;
    const acquit = (): void => {
      if (this.#trial !== trial) return;
      assignment.isProven = true;
      this.#endTrial();
    };
    new Alarm(acquit, { keepsAlive: false }).ringWithin(PROVEN_AFTER_MS);
  }

  left(assignment: Assignment): void {
    if (this.#trial?.assignment === assignment) this.#endTrial();
  }

  reset(): void {
    this.#idleDeaths = 0;
  }

  died(dead: PoolThread, death: string, present: Assignment[], loading: Assignment | undefined): void {
    const isAlone = present.length === 1;
    const isPlain = isAlone && dead.hasBegun && !dead.isReused && (loading ?? this.#trial) !== undefined;
    this.#endTrial();
    for (const assignment of present) {
      const hasLasted = assignment.runningSinceMs + PROVEN_AFTER_MS < steadyMs();
      if (hasLasted || (dead.hasHandled && isAlone))
        Object.assign(assignment, { isProven: true, failures: 0 });
      assignment.runningSinceMs = Infinity;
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

  #couldNotStart(present: Assignment[], death: string): void {
    const error = loadError(`A pool thread could not start: ${death}`);
    for (const assignment of present)
      this.#remedies[assignment.hasRun ? 'tryLater' : 'fail'](assignment, error);
  }

  #beginTrial(assignment: Assignment, present: Assignment[]): void {
    this.#trial = { assignment, over: new Deferred() };
    const over = within(TRIAL_PATIENCE_MS, this.#trial.over.promise);
    for (const other of present) if (other !== assignment) this.#remedies.suspend(other, over);
  }

  #endTrial(): void {
    this.#trial?.over.resolve();
    this.#trial = undefined;
  }
}
