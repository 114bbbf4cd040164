import type { Setback } from '../backend/receiving.js';
import type { ProduceResult } from '../backend/records.js';
import { ignore } from '../support/deferred.js';
import { asRingstationError, type ErrorCode, type RingstationError } from '../support/errors.js';
import type { Message } from './message.js';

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
  readonly #delivered: Message<unknown> | Message<unknown>[];
  #outputs: Outputs | undefined;

  constructor(scope: ContextScope, delivered: Message<unknown> | Message<unknown>[]) {
    this.inputs = scope.inputs;
    this.state = scope.state;
    this.#scope = scope;
    this.#delivered = delivered;
  }

  /** A getter, so that it works destructured, and costs nothing to the handlers that never produce. */
  get produce(): (args: unknown) => Promise<ProduceResult | undefined> {
    return (args) => (this.#outputs ??= new Outputs(this.#scope, [this.#delivered].flat())).add(args);
  }
}

class Outputs {
  readonly #scope: ContextScope;
  readonly #messages: Message<unknown>[];
  #acked: Message<unknown>[] = [];
  #pendingCount = 0;
  #hasFailed = false;

  constructor(scope: ContextScope, messages: Message<unknown>[]) {
    this.#scope = scope;
    this.#messages = messages;
    const deferAck = (message: Message<unknown>): void => {
      if (this.#pendingCount === 0) message.conclude(undefined);
      else this.#acked.push(message);
    };
    for (const message of messages) message.attachments.deferAck = deferAck;
  }

  add(args: unknown): Promise<ProduceResult | undefined> {
    const { result, confirmed, sizeBytes } = this.#scope.produce(args);
    this.#pendingCount++;
    this.#scope.producing(1, sizeBytes);
    const finish = (): void => {
      if (--this.#pendingCount === 0)
        for (const message of this.#acked.splice(0)) message.conclude(undefined);
      this.#scope.producing(-1, -sizeBytes);
    };
    confirmed.then(finish, (thrown: unknown) => {
      this.#fail(asRingstationError(thrown));
      finish();
    });
    if (result !== confirmed) result.catch(ignore);
    return result;
  }

  #fail(error: RingstationError): void {
    if (this.#hasFailed) return;
    this.#hasFailed = true;
    const setback: Setback = NOT_THE_MESSAGES_FAULT.includes(error.code)
      ? { kind: 'blocked' }
      : { kind: 'threw', reason: error.message };
    for (const message of this.#messages) message.conclude(setback);
    this.#scope.failed(error);
  }
}
