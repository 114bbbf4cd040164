import type { StationBackend } from '../backend/backend.js';
import type { ProduceResult } from '../backend/records.js';
import { within } from '../support/alarm.js';
import { produceTimedOut } from '../support/common-errors.js';
import { RingstationError } from '../support/errors.js';
import { nextTurn, turnIsOver } from '../support/turn.js';
import { JointConfirmation, SingleConfirmation } from './confirmations.js';
import type { Draft } from './draft.js';
import { Target } from './target.js';

/** Publishers whose `asyncProduce` messages have failed, and whose callers have not been told. */
export interface FailureBoard {
  post(publisher: Publisher, error: RingstationError): void;
  withdraw(publisher: Publisher): void;
}

/** `asyncProduce` waits when this much has found no room. */
const QUEUE_BYTES = 1024 * 1024;
const CALLS_PER_CLOCK_READING = 32;
const QUEUED = Promise.resolve(undefined);

/** Sends drafts to one or more stations. Its methods throw instead of rejecting when nothing was sent. */
export class Publisher {
  readonly #targets: Target[];
  readonly #board: FailureBoard;
  #failure: RingstationError | undefined;
  #room: Promise<undefined> | undefined;
  #callsUntilClock = 0;

  constructor(stations: StationBackend[], origin: string | undefined, board: FailureBoard) {
    this.#board = board;
    const onFailure = (error: RingstationError): void => {
      if (!this.#failure) board.post(this, (this.#failure = error));
    };
    this.#targets = stations.map((station) => new Target(station, { origin, onFailure }));
  }

  get isEnded(): boolean {
    return !this.#failure && this.#targets.some(({ station }) => station.endedBy);
  }

  /** With several stations, the result is that of the first. */
  publish(draft: Draft): Promise<ProduceResult | undefined> {
    const targets = this.#targets;
    if (this.#failure) this.#throwFailure();
    for (const target of targets) {
      target.checkOpen();
      target.check(draft);
    }
    if (draft.isAsync) return this.#queue(draft);
    if (targets.length > 1) return this.#sendAll([draft]).then(([result]) => result);
    const confirmation = new SingleConfirmation(draft.timeoutMs);
    targets[0]!.add(draft, confirmation);
    targets[0]!.outlet.sendIfIdle();
    return confirmation.promise;
  }

  /** `check` has passed each of the drafts. */
  publishBatch(drafts: Draft[]): Promise<ProduceResult[]> {
    if (this.#failure) this.#throwFailure();
    for (const target of this.#targets) target.checkOpen();
    return this.#sendAll(drafts);
  }

  check(draft: Draft): void {
    for (const target of this.#targets) target.check(draft);
  }

  async flush(): Promise<void> {
    await Promise.all(this.#targets.map(({ outlet }) => outlet.drained()));
    if (this.#failure) this.#throwFailure();
  }

  #throwFailure(): never {
    const { code, message, mayBeStored } = this.#failure!;
    const cause = this.#failure;
    this.#failure = undefined;
    this.#board.withdraw(this);
    throw new RingstationError(code, `An earlier asyncProduce failed. ${message}`, { cause, mayBeStored });
  }

  #sendAll(drafts: Draft[]): Promise<ProduceResult[]> {
    const targets = this.#targets;
    const timeoutMs = drafts.reduce((longest, draft) => Math.max(longest, draft.timeoutMs), 0);
    const confirmation = new JointConfirmation(timeoutMs, drafts.length * targets.length);
    let tag = 0;
    for (const target of targets) {
      for (const draft of drafts) target.add(draft, confirmation, tag++);
      target.outlet.send();
    }
    return targets.length === 1
      ? confirmation.promise
      : confirmation.promise.then((results) => results.slice(0, drafts.length));
  }

  #queue(draft: Draft): Promise<undefined> {
    let congested: Target | undefined;
    for (const target of this.#targets) {
      target.add(draft);
      target.outlet.sendIfIdle();
      if (target.outlet.queuedBytes > QUEUE_BYTES) congested = target;
    }
    if (congested) return (this.#room ??= this.#awaitRoom(congested, draft.timeoutMs));
    if (this.#callsUntilClock-- > 0) return QUEUED;
    this.#callsUntilClock = CALLS_PER_CLOCK_READING;
    // A loop that awaits resolved promises never reaches the event loop by itself.
    return turnIsOver() ? (nextTurn() as Promise<undefined>) : QUEUED;
  }

  async #awaitRoom({ outlet, station }: Target, timeoutMs: number): Promise<undefined> {
    const hasRoom = await within(timeoutMs, outlet.shortened(QUEUE_BYTES));
    this.#room = undefined;
    if (!hasRoom) throw produceTimedOut(station.name, true);
  }
}
