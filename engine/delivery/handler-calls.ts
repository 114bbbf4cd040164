import { isThenable } from '../support/deferred.js';
import { messageOf, RingstationError } from '../support/errors.js';
import { type ContextScope, DeliveryContext, type Produce } from './context.js';
import { type Delivered, type Message, messagesOf } from './message.js';

export interface HandlerOptions {
  handler: (delivered: never, context: never) => unknown;
  acksOnReturn: boolean;
  inputs?: unknown;
  state?: unknown;
  /** Absent where the handler is the engine's own. */
  produce?: Produce;
}

export interface CallListener {
  /** A call or an output has ended, perhaps with user code on the stack. */
  eased(): void;
  /** A call has resolved, and no user code is on the stack. */
  resolved(): void;
  failed(thrown: unknown): void;
}

/** Handlers that do not await what they produce are held back at this much unconfirmed output. */
const MAX_OUTPUTS = 16_384;
const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;

/** Calls a handler, and settles its messages by how the call ends. One that returns no promise is never awaited. */
export class HandlerCalls implements ContextScope {
  readonly #handler: (delivered: Delivered, context: DeliveryContext) => unknown;
  readonly #acksOnReturn: boolean;
  readonly #listener: CallListener;
  #outputBytes = 0;
  #lastFailure: unknown;
  readonly inputs: unknown;
  readonly state: unknown;
  readonly produce: Produce;
  /** Calls that have returned a promise, and are neither finished nor overdue. */
  runningCount = 0;
  outputCount = 0;
  hasTooMuchOutput = false;
  wasSynchronous = false;
  /** Set while a resolved call is wound up, after which the listener hears of it anyway. */
  isResolving = false;

  constructor({ handler, acksOnReturn, inputs, state, produce }: HandlerOptions, listener: CallListener) {
    this.#handler = handler as (delivered: Delivered, context: DeliveryContext) => unknown;
    this.#acksOnReturn = acksOnReturn;
    this.#listener = listener;
    this.inputs = inputs;
    this.state = state;
    this.produce = produce!;
  }

  callWithOne(message: Message<unknown>): void {
    let result: unknown;
    try {
      result = this.#handler(message, new DeliveryContext(this, message));
    } catch (thrown) {
      return this.#threw(message, thrown);
    }
    this.wasSynchronous = !isThenable(result);
    if (this.wasSynchronous) this.#returned(message);
    else message.keepFor(this.#await(message, result as PromiseLike<unknown>));
  }

  callWithAll(messages: Message<unknown>[]): void {
    let result: unknown;
    try {
      // The handler gets an array of its own, which it may empty or reorder.
      result = this.#handler([...messages], new DeliveryContext(this, messages));
    } catch (thrown) {
      return this.#threw(messages, thrown);
    }
    this.wasSynchronous = !isThenable(result);
    const call = this.wasSynchronous ? undefined : this.#await(messages, result as PromiseLike<unknown>);
    for (const message of messages) {
      if (call) message.keepFor(call);
      else this.#returned(message);
    }
  }

  slotFreed(): void {
    this.runningCount--;
    this.#listener.eased();
  }

  producing(count: number, sizeBytes: number): void {
    this.outputCount += count;
    this.#outputBytes += sizeBytes;
    this.hasTooMuchOutput = this.outputCount >= MAX_OUTPUTS || this.#outputBytes >= MAX_OUTPUT_BYTES;
    if (count < 0) this.#listener.eased();
  }

  failed(thrown: unknown): void {
    // A handler that awaits a failing `context.produce` throws the error that has just been reported.
    const isRepeat = thrown === this.#lastFailure && thrown instanceof RingstationError;
    this.#lastFailure = thrown;
    if (!isRepeat) this.#listener.failed(thrown);
  }

  #returned(message: Message<unknown>): void {
    if (this.#acksOnReturn) message.ack();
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
    this.runningCount++;
    Promise.resolve(result).then(this.#resolved.bind(this, call), this.#rejected.bind(this, call));
    return call;
  }

  #resolved(call: RunningCall): void {
    const { delivered } = call;
    this.isResolving = true;
    if (this.#acksOnReturn) {
      if (Array.isArray(delivered)) for (const message of delivered) message.ack();
      else delivered.ack();
    }
    call.leaveSlot();
    this.isResolving = false;
    this.#listener.resolved();
  }

  #rejected(call: RunningCall, thrown: unknown): void {
    this.#threw(call.delivered, thrown);
    call.leaveSlot();
  }
}

/** An overdue call gives up its slot: a handler that never returns must not stop its consumer. */
class RunningCall {
  readonly delivered: Delivered;
  #calls: HandlerCalls | undefined;

  constructor(calls: HandlerCalls, delivered: Delivered) {
    this.#calls = calls;
    this.delivered = delivered;
  }

  leaveSlot(): void {
    this.#calls?.slotFreed();
    this.#calls = undefined;
  }
}
