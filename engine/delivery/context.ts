import type { Setback } from '../backend/receiving.js';
import type { ProduceResult } from '../backend/records.js';
import { ignore } from '../support/deferred.js';
import { asRingstationError, type ErrorCode, type RingstationError } from '../support/errors.js';
import { type AckHolder, type Delivered, messagesOf } from './message.js';

/** One message on its way out of a handler. */
export interface Output {
  /** What `context.produce` returns. */
  result: Promise<ProduceResult | undefined>;
  confirmed: Promise<unknown>;
  sizeBytes: number;
}

/** What the contexts of one receiver share. */
export interface ContextScope {
  readonly inputs: unknown;
  readonly state: unknown;
  produce(args: unknown): Output;
  /** Counts outputs in, and with negative numbers out. */
  producing(count: number, sizeBytes: number): void;
  failed(error: RingstationError): void;
}

/** Failures that say nothing about the message whose handler met them. */
const NOT_THE_MESSAGES_FAULT: ErrorCode[] = [
  'BACKPRESSURE_CYCLE',
  'QUEUE_FULL',
  'DISK_FULL',
  'STORAGE_FAILED',
  'CLOSED',
  'TOO_MANY_IDS',
];

/** The second argument of a handler. It holds the delivery's acks until what the handler produced is confirmed. */
export class DeliveryContext {
  readonly inputs: unknown;
  readonly state: unknown;
  readonly #scope: ContextScope;
  readonly #delivered: Delivered;
  #outputs: Outputs | undefined;

  constructor(scope: ContextScope, delivered: Delivered) {
    this.inputs = scope.inputs;
    this.state = scope.state;
    this.#scope = scope;
    this.#delivered = delivered;
  }

  /** A getter, so that it works destructured, and costs nothing to the handlers that never produce. */
  get produce(): (args: unknown) => Promise<ProduceResult | undefined> {
    return (args) => (this.#outputs ??= new Outputs(this.#scope, this.#delivered)).add(args);
  }
}

/** Thousands of these live through each sync, and the garbage collector copies all that they refer to. */
class Outputs implements AckHolder {
  pendingCount = 0;
  readonly #scope: ContextScope;
  readonly #delivered: Delivered;
  #pendingBytes = 0;
  #hasFailed = false;

  constructor(scope: ContextScope, delivered: Delivered) {
    this.#scope = scope;
    this.#delivered = delivered;
    for (const message of messagesOf(delivered)) message.holdAckFor(this);
  }

  add(args: unknown): Promise<ProduceResult | undefined> {
    const { result, confirmed, sizeBytes } = this.#scope.produce(args);
    this.pendingCount++;
    this.#pendingBytes += sizeBytes;
    this.#scope.producing(1, sizeBytes);
    confirmed.then(this.#finish.bind(this), this.#fail.bind(this));
    if (result !== confirmed) result.catch(ignore);
    return result;
  }

  #finish(): void {
    const sizeBytes = Math.ceil(this.#pendingBytes / this.pendingCount);
    this.#pendingBytes -= sizeBytes;
    if (--this.pendingCount === 0) for (const message of messagesOf(this.#delivered)) message.releaseAck();
    this.#scope.producing(-1, -sizeBytes);
  }

  #fail(thrown: unknown): void {
    if (!this.#hasFailed) {
      this.#hasFailed = true;
      const error = asRingstationError(thrown);
      const setback: Setback = NOT_THE_MESSAGES_FAULT.includes(error.code)
        ? { kind: 'blocked' }
        : { kind: 'threw', reason: error.message };
      for (const message of messagesOf(this.#delivered)) message.conclude(setback);
      this.#scope.failed(error);
    }
    this.#finish();
  }
}
