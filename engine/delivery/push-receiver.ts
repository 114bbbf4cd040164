import { Conditions } from '../support/conditions.js';
import { ignore } from '../support/deferred.js';
import type { RingstationError } from '../support/errors.js';
import { timers } from '../support/timers.js';
import { turnIsOver } from '../support/turn.js';
import { inRootContext } from './async-context.js';
import { Feed, type FeedSource } from './feed.js';
import { HandlerCalls, type HandlerOptions } from './handler-calls.js';
import type { Message } from './message.js';
import type { Reception, ReceptionEvents } from './reception.js';
import type { Tenure } from './tenure.js';

export interface PushOptions extends HandlerOptions {
  /** Messages a call. Undefined passes each by itself, not in an array. */
  batchSize: number | undefined;
  /** With `acksOnReturn`, the most calls at once. Without, the most unsettled messages. */
  slots: number;
  /** Shared with a pool's owner, to whom a thread's death before any message means that a module is at fault. */
  hasHandled?: Int32Array;
  /** Makes `stop` wait for the overdue calls of an ordered group too. Only for a thread that is replaced if they hang. */
  awaitsOverdue?: boolean;
  /** No handler runs until this has resolved. */
  after?: Promise<unknown>;
}

/** From this many messages on, a run is long enough to be worth claiming the next one before it starts. */
const LONG_RUN = 16;
const SOON = Promise.resolve();

/** Starts a feed's messages, as fast as there are slots for them. */
export class PushReceiver implements Reception {
  readonly #options: PushOptions;
  readonly #calls: HandlerCalls;
  readonly #feed: Feed;
  readonly #conditions = new Conditions();
  /** The tenure whose call took the last slot, until the next pump. */
  #interrupted: Tenure | undefined;
  #callsUntilClock = 0;
  #isPumpQueued = false;
  /** Also until the first wake, which comes once it may start. */
  #isWakeScheduled = true;
  #isPaused = false;
  #stopped: Promise<void> | undefined;
  #isAbandoned = false;
  readonly ready: Promise<void>;

  constructor(source: FeedSource, options: PushOptions, events: ReceptionEvents) {
    const startNextCalls = (): void => (this.#refill() ? undefined : this.#startCalls());
    this.#options = options;
    this.#calls = new HandlerCalls(options, {
      eased: () => this.#pumpSoon(),
      resolved: () => inRootContext(startNextCalls),
      failed: (thrown, names) => (this.#isAbandoned ? undefined : events.failed(thrown, names)),
    });
    this.#feed = new Feed(
      source,
      { unit: options.batchSize ?? 1, acksOnReturn: options.acksOnReturn },
      {
        granted: () => this.#pump(),
        // A settlement comes from anywhere in user code, where no other handler should start.
        settled: () => this.#pumpSoon(),
        ended: (reason) => events.ended(reason),
      },
    );
    this.#feed.subscription.keepAlive(true);

    this.ready = this.#feed.subscription.ready;
    // From a later turn, so that no handler runs before its caller has seen `ready`.
    Promise.all([this.ready, options.after]).then(() => {
      this.#isWakeScheduled = false;
      this.#wake();
    }, ignore);
  }

  /** Takes effect before the next message. The backend's own pause follows. */
  setPaused(paused: boolean): void {
    this.#isPaused = paused;
    if (paused) this.#feed.handBack();
    else this.#wake();
  }

  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  abandon(reason: RingstationError): void {
    void this.stop();
    this.#isAbandoned = true;
    this.#feed.abandon(reason);
    this.#conditions.check();
  }

  #wake(): void {
    if (this.#isWakeScheduled) return;
    this.#isWakeScheduled = true;
    timers.setImmediate(() => {
      this.#isWakeScheduled = false;
      this.#pump();
    });
  }

  async #stop(): Promise<void> {
    const { subscription } = this.#feed;
    this.#feed.handBack();
    await subscription.cancel();
    await this.#conditions.until(() => this.#isAbandoned || !this.#isBusy());
    // A second trip, so that the last settlements have arrived too.
    await subscription.cancel();
    subscription.keepAlive(false);
  }

  #isBusy(): boolean {
    const keptCount = this.#options.awaitsOverdue ? this.#feed.keptCount : 0;
    return this.#calls.runningCount + this.#calls.outputCount + keptCount > 0;
  }

  // Not a getter: V8 calls its runtime for each read of a private one.
  #freeSlots(): number {
    if (this.#stopped || this.#isPaused || this.#calls.hasTooMuchOutput) return 0;
    return (
      this.#options.slots - (this.#options.acksOnReturn ? this.#calls.runningCount : this.#feed.keptCount)
    );
  }

  #awaitsCall(): boolean {
    return this.#calls.runningCount > 0 && this.#freeSlots() <= 0;
  }

  #pumpSoon(): void {
    if (this.#isPumpQueued || this.#calls.isResolving) return;
    this.#isPumpQueued = true;
    void SOON.then(this.#pumpQueued);
  }

  readonly #pumpQueued = (): void => {
    this.#isPumpQueued = false;
    this.#pump();
  };

  /** Gives the only free slot to the next message of a run. Returns false if `#pump` has more to decide. */
  #refill(): boolean {
    const tenure = this.#interrupted;
    if (tenure === undefined || tenure.isHeldUp || this.#callsUntilClock <= 1) return false;
    if (this.#freeSlots() !== 1) return false;
    const message = tenure.start();
    if (message === undefined) return false;
    this.#callsUntilClock--;
    tenure.lease.setOnCpu(true);
    this.#calls.callWithOne(message);
    tenure.lease.setOnCpu(false);
    return this.#awaitsCall();
  }

  #pump(): void {
    inRootContext(this.#startCalls);
  }

  readonly #startCalls = (): void => {
    this.#interrupted = undefined;
    if (this.#isWakeScheduled) return;
    const feed = this.#feed;
    for (let tenure; this.#freeSlots() > 0 && (tenure = feed.head());) {
      if (this.#callsUntilClock <= 0 && this.#turnIsOver()) {
        this.#wake();
        break;
      }
      if (tenure.startedCount === 0 && tenure.lease.unstarted >= LONG_RUN) this.#replenish();
      if (tenure.startedCount === 0) feed.subscription.flush();
      if (this.#options.hasHandled) this.#options.hasHandled[0] = 1;
      tenure.lease.setOnCpu(true);
      if (this.#options.batchSize === undefined) this.#callWithEach(tenure);
      else this.#callWithBatch(tenure, this.#options.batchSize);
      tenure.lease.setOnCpu(false);
    }
    if (this.#isPaused) feed.handBack();
    else if (!this.#stopped && (this.#callsUntilClock <= 0 || this.#freeSlots() > 0)) this.#replenish();

    this.#conditions.check();
  };

  /** The clock is read once for a share of a run. */
  #turnIsOver(): boolean {
    if (turnIsOver()) return true;
    this.#callsUntilClock = 1 + Math.min(this.#feed.runLength >> 3, 255);
    return false;
  }

  #replenish(): void {
    const { slots, batchSize = 1, acksOnReturn } = this.#options;
    // Synchronous calls run one after another whatever the slots, and another thread could take the rest.
    const isOneAtATime = slots === 1 || (acksOnReturn && this.#calls.wasSynchronous);
    this.#feed.replenish(Math.min(this.#freeSlots(), isOneAtATime ? 1 : slots) * batchSize, isOneAtATime);
  }

  #callWithEach(tenure: Tenure): void {
    while (this.#callsUntilClock-- > 0) {
      const message = tenure.start();
      if (!message) return this.#feed.retire(tenure);
      this.#calls.callWithOne(message);
      if (this.#awaitsCall()) {
        this.#interrupted = tenure;
        return;
      }
      if (tenure.unsettledCount > 0 && (tenure.isHeldUp || this.#freeSlots() <= 0)) return;
    }
  }

  #callWithBatch(first: Tenure, batchSize: number): void {
    this.#callsUntilClock -= batchSize;
    const messages: Message<unknown>[] = [];
    for (let tenure: Tenure | undefined = first; tenure && messages.length < batchSize;) {
      const isAlone = tenure.lease.isAtLastDelivery;
      if (isAlone && messages.length > 0) break;
      const message = tenure.start();
      if (message) messages.push(message);
      else {
        this.#feed.retire(tenure);
        tenure = this.#feed.head();
      }
      if (isAlone && message) break;
    }
    if (messages.length > 0) this.#calls.callWithAll(messages);
  }
}
