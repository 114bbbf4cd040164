import { Conditions } from '../support/conditions.js';
import { ignore, isThenable } from '../support/deferred.js';
import { messageOf, RingstationError } from '../support/errors.js';
import { turnIsOver } from '../support/turn.js';
import { type ContextScope, DeliveryContext, type Produce } from './context.js';
import { Feed, type FeedSource } from './feed.js';
import { type Delivered, type Message, messagesOf } from './message.js';
import type { Reception, ReceptionEvents } from './reception.js';
import type { Neighbour, Solitude } from './solitude.js';
import type { Tenure } from './tenure.js';

export interface PushOptions {
  handler: (delivered: never, context: never) => unknown;
  /** Messages a call. Undefined passes each by itself, not in an array. */
  batchSize: number | undefined;
  /** With `acksOnReturn`, the most calls at once. Without, the most unsettled messages. */
  slots: number;
  acksOnReturn: boolean;
  inputs?: unknown;
  state?: unknown;
  /** Absent where the handler is the engine's own. */
  produce?: Produce;
  solitude?: Solitude;
  /** No handler runs until this has resolved. */
  after?: Promise<unknown>;
}

/** Handlers that do not await what they produce are held back at this much unconfirmed output. */
const MAX_OUTPUTS = 16_384;
const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;
/** From this many messages on, a run is long enough to be worth claiming the next one before it starts. */
const LONG_RUN = 16;
const SOON = Promise.resolve();

/** Calls a handler with a feed's messages. A handler that returns no promise is never awaited. */
export class PushReceiver implements Reception, ContextScope, Neighbour {
  readonly ready: Promise<void>;
  readonly inputs: unknown;
  readonly state: unknown;
  readonly produce: Produce;
  readonly #options: PushOptions;
  readonly #handler: (delivered: Delivered, context: DeliveryContext) => unknown;
  readonly #events: ReceptionEvents;
  readonly #feed: Feed;
  readonly #conditions = new Conditions();
  /** Calls that have returned a promise, and are neither finished nor overdue. */
  #runningCalls = 0;
  #callsUntilClock = 0;
  #outputCount = 0;
  #outputBytes = 0;
  #wasSynchronous = false;
  #isPumpQueued = false;
  #isWakeScheduled = false;
  #isStarted = false;
  #isPaused = false;
  #stopped: Promise<void> | undefined;
  #isAbandoned = false;
  #lastFailure: unknown;

  constructor(source: FeedSource, options: PushOptions, events: ReceptionEvents) {
    this.inputs = options.inputs;
    this.state = options.state;
    this.produce = options.produce!;
    this.#options = options;
    this.#handler = options.handler as (delivered: Delivered, context: DeliveryContext) => unknown;
    this.#events = events;
    this.#feed = new Feed(source, options.batchSize ?? 1, {
      granted: () => this.#pump(),
      // A settlement comes from anywhere in user code, where no other handler should start.
      settled: () => this.#pumpSoon(),
      ended: (reason) => events.ended(reason),
    });
    this.#feed.subscription.keepAlive(true);
    options.solitude?.neighbours.add(this);
    this.ready = this.#feed.subscription.ready;
    // From a later turn, so that no handler runs before its caller has seen `ready`.
    Promise.all([this.ready, options.after]).then(() => {
      this.#isStarted = true;
      this.wake();
    }, ignore);
  }

  get unsettledCount(): number {
    return this.#feed.keptCount;
  }

  get isProducing(): boolean {
    return this.#outputCount > 0;
  }

  /** Takes effect before the next message. The backend's own pause follows. */
  setPaused(paused: boolean): void {
    this.#isPaused = paused;
    if (paused) this.#feed.handBack();
    else this.wake();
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

  wake(): void {
    if (this.#isWakeScheduled) return;
    this.#isWakeScheduled = true;
    setImmediate(() => {
      this.#isWakeScheduled = false;
      this.#pump();
    });
  }

  slotFreed(): void {
    this.#runningCalls--;
    this.#pumpSoon();
  }

  producing(count: number, sizeBytes: number): void {
    this.#outputCount += count;
    this.#outputBytes += sizeBytes;
    if (count < 0) this.#pumpSoon();
  }

  failed(thrown: unknown): void {
    // A handler that awaits a failing `context.produce` throws the error that has just been reported.
    const isRepeat = thrown === this.#lastFailure && thrown instanceof RingstationError;
    this.#lastFailure = thrown;
    if (!this.#isAbandoned && !isRepeat) this.#events.failed(thrown);
  }

  async #stop(): Promise<void> {
    const { subscription } = this.#feed;
    this.#feed.handBack();
    await subscription.cancel();
    await this.#conditions.until(() => this.#isAbandoned || this.#runningCalls + this.#outputCount === 0);
    // A second trip, so that the last settlements have arrived too.
    await subscription.cancel();
    subscription.keepAlive(false);
    this.#options.solitude?.neighbours.delete(this);
    this.#options.solitude?.changed();
  }

  // Not a getter: V8 calls its runtime for each read of a private one.
  #freeSlots(): number {
    if (
      this.#stopped ||
      this.#isPaused ||
      this.#outputCount >= MAX_OUTPUTS ||
      this.#outputBytes >= MAX_OUTPUT_BYTES
    )
      return 0;
    return this.#options.slots - (this.#options.acksOnReturn ? this.#runningCalls : this.#feed.keptCount);
  }

  #pumpSoon(): void {
    if (!this.#isPumpQueued) void SOON.then(this.#pumpQueued);
    this.#isPumpQueued = true;
  }

  readonly #pumpQueued = (): void => {
    this.#isPumpQueued = false;
    this.#pump();
  };

  #pump(): void {
    if (this.#isWakeScheduled || !this.#isStarted) return;
    const feed = this.#feed;
    const { solitude } = this.#options;
    for (let tenure; this.#freeSlots() > 0 && (tenure = feed.head()) && solitude?.admits(tenure) !== false;) {
      if (this.#callsUntilClock <= 0 && this.#turnIsOver()) {
        this.wake();
        break;
      }
      if (tenure.startedCount === 0 && tenure.lease.unstarted >= LONG_RUN) this.#replenish();
      if (tenure.startedCount === 0) feed.subscription.flush();
      tenure.lease.setOnCpu(true);
      if (this.#options.batchSize === undefined) this.#callWithEach(tenure);
      else this.#callWithBatch(tenure, this.#options.batchSize);
      tenure.lease.setOnCpu(false);
    }
    if (this.#isPaused) feed.handBack();
    else if (!this.#stopped && (this.#callsUntilClock <= 0 || this.#freeSlots() > 0)) this.#replenish();
    solitude?.changed();
    this.#conditions.check();
  }

  /** The clock is read once for a share of a run. */
  #turnIsOver(): boolean {
    if (turnIsOver()) return true;
    this.#callsUntilClock = 1 + Math.min(this.#feed.runLength >> 3, 255);
    return false;
  }

  #replenish(): void {
    const { slots, batchSize = 1, acksOnReturn } = this.#options;
    // Synchronous calls run one after another whatever the slots, and another thread could take the rest.
    const isOneAtATime = slots === 1 || (acksOnReturn && this.#wasSynchronous);
    this.#feed.replenish(Math.min(this.#freeSlots(), isOneAtATime ? 1 : slots) * batchSize, isOneAtATime);
  }

  #callWithEach(tenure: Tenure): void {
    while (this.#callsUntilClock-- > 0) {
      const message = tenure.start();
      if (!message) return this.#feed.retire(tenure);
      this.#callWithOne(message);
      if (tenure.unsettledCount > 0 && (tenure.isHeldUp || this.#freeSlots() <= 0)) return;
      if (this.#runningCalls > 0 && this.#freeSlots() <= 0) return;
    }
  }

  #callWithBatch(first: Tenure, batchSize: number): void {
    this.#callsUntilClock -= batchSize;
    const messages: Message<unknown>[] = [];
    for (let tenure: Tenure | undefined = first; tenure && messages.length < batchSize;) {
      const message = tenure.start();
      if (message) messages.push(message);
      else {
        this.#feed.retire(tenure);
        tenure = this.#feed.head();
        if (first.lease.alone || tenure?.lease.alone) break;
      }
    }
    if (messages.length > 0) this.#callWithAll(messages);
  }

  #callWithOne(message: Message<unknown>): void {
    let result: unknown;
    try {
      result = this.#handler(message, new DeliveryContext(this, message));
    } catch (thrown) {
      return this.#threw(message, thrown);
    }
    this.#wasSynchronous = !isThenable(result);
    if (this.#wasSynchronous) this.#returned(message);
    else message.keepFor(this.#await(message, result as PromiseLike<unknown>));
  }

  #callWithAll(messages: Message<unknown>[]): void {
    let result: unknown;
    try {
      // The handler gets an array of its own, which it may empty or reorder.
      result = this.#handler([...messages], new DeliveryContext(this, messages));
    } catch (thrown) {
      return this.#threw(messages, thrown);
    }
    this.#wasSynchronous = !isThenable(result);
    const call = this.#wasSynchronous ? undefined : this.#await(messages, result as PromiseLike<unknown>);
    for (const message of messages) {
      if (call) message.keepFor(call);
      else this.#returned(message);
    }
  }

  #returned(message: Message<unknown>): void {
    if (this.#options.acksOnReturn) message.ack();
    message.keep();
  }

  #threw(delivered: Delivered, thrown: unknown): void {
    const setback = { kind: 'threw', reason: messageOf(thrown) } as const;
    for (const message of messagesOf(delivered)) {
      message.fail(setback);
      message.keep();
    }
    this.failed(thrown);
  }

  #await(delivered: Delivered, result: PromiseLike<unknown>): RunningCall {
    const call = new RunningCall(this, delivered);
    this.#runningCalls++;
    Promise.resolve(result).then(this.#resolved.bind(this, call), this.#rejected.bind(this, call));
    return call;
  }

  /** No user code is on the stack, so the next call can start at once. */
  #resolved(call: RunningCall): void {
    this.#isPumpQueued = true;
    if (this.#options.acksOnReturn) {
      if (Array.isArray(call.delivered)) for (const message of call.delivered) message.ack();
      else call.delivered.ack();
    }
    call.leaveSlot();
    this.#isPumpQueued = false;
    this.#pump();
  }

  #rejected(call: RunningCall, thrown: unknown): void {
    this.#threw(call.delivered, thrown);
    call.leaveSlot();
  }
}

/** An overdue call gives up its slot: a handler that never returns must not stop its consumer. */
class RunningCall {
  readonly delivered: Delivered;
  #receiver: PushReceiver | undefined;

  constructor(receiver: PushReceiver, delivered: Delivered) {
    this.delivered = delivered;
    this.#receiver = receiver;
  }

  leaveSlot(): void {
    this.#receiver?.slotFreed();
    this.#receiver = undefined;
  }
}
