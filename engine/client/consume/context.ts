import { causeOf, type Nack } from '../../protocol/leases.js';
import type { ProduceResult } from '../../protocol/records.js';
import { asRingstationError, type ErrorCode, type RingstationError } from '../../support/errors.js';
import type { Watcher } from '../produce/confirmation.js';
import { messagesOf, type Delivered } from './message.js';

export type Produce = (options: unknown, outputs: Outputs) => Promise<ProduceResult | undefined>;

/** What the contexts of one receiver share. */
export interface ContextScope {
  readonly inputs: unknown;
  readonly state: unknown;
  readonly produce: Produce;
  /** Counts outputs in, and with negative numbers out. */
  producing(count: number, sizeBytes: number): void;
  failed(error: RingstationError, delivered: Delivered): void;
}

/** Failures that say nothing about the message whose handler met them. */
const NOT_THE_MESSAGES_FAULT: ErrorCode[] = [
  'BACKPRESSURE_CYCLE',
  'QUEUE_FULL',
  'DISK_FULL',
  'STORAGE_FAILED',
  'CLOSED',
  'TOO_MANY_IDS',
  'STATION_DESTROYED',
  'CONNECTION_FAILED',
  'JETSTREAM_UNAVAILABLE',
];

export const threw = (thrown: unknown, delivered: Delivered): Nack => ({
  kind: 'threw',
  hasCompany: messagesOf(delivered).length > 1,
  ...causeOf(thrown),
});

const nackFor = (error: RingstationError, delivered: Delivered): Nack =>
  NOT_THE_MESSAGES_FAULT.includes(error.code) ? { kind: 'blocked' } : threw(error, delivered);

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
  get produce(): (options: unknown) => Promise<ProduceResult | undefined> {
    return (options) =>
      this.#scope.produce(options, (this.#outputs ??= new Outputs(this.#scope, this.#delivered)));
  }
}

/** What one call has produced. Thousands live through each sync, and the collector copies all that they refer to. */
export class Outputs implements Watcher {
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

  expect(sizeBytes: number): void {
    this.pendingCount++;
    this.#pendingBytes += sizeBytes;
    this.#scope.producing(1, sizeBytes);
  }

  confirmed(): void {
    this.#finishOne();
  }

  failed(thrown: unknown): void {
    if (!this.#hasFailed) {
      this.#hasFailed = true;
      const error = asRingstationError(thrown);
      const nack = nackFor(error, this.#delivered);
      for (const message of messagesOf(this.#delivered)) message.conclude(nack);
      this.#scope.failed(error, this.#delivered);
    }
    this.#finishOne();
  }

  #finishOne(): void {
    const sizeBytes = Math.ceil(this.#pendingBytes / this.pendingCount);
    this.#pendingBytes -= sizeBytes;
    if (--this.pendingCount === 0) for (const message of messagesOf(this.#delivered)) message.releaseAck();
    this.#scope.producing(-1, -sizeBytes);
  }
}
