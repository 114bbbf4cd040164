import type { RingstationError } from '../support/errors.js';
import type { Extras, Payload, ProduceResult } from './records.js';

/** Hears the outcome of messages, each known by the tag that it was added with. */
export interface Confirmation {
  /** How long the messages may wait to be confirmed. */
  readonly timeoutMs: number;
  /** `count` messages with consecutive tags got consecutive sequences, or none if `sequence` is 0. */
  confirm(tag: number, count: number, partition: number, sequence: number, duplicate: boolean): void;
  fail(tag: number, count: number, error: RingstationError): void;
}

/** Hears the outcome of a message beside its promise, whose rejection then counts as handled. */
export interface Watcher {
  confirmed(): void;
  failed(thrown: unknown): void;
}

export function watch<Value>(promise: Promise<Value>, watcher: Watcher | undefined): Promise<Value> {
  if (watcher)
    promise.then(
      () => watcher.confirmed(),
      (thrown: unknown) => watcher.failed(thrown),
    );
  return promise;
}

export interface OutletOptions {
  /** The id of the station whose handlers produce these messages, or 0. A full destination holds that station up. */
  origin: number;
  /** Hears the failure of messages that were added without a confirmation. */
  onFailure(error: RingstationError): void;
}

/** One producer's way into one station. Messages keep their order in each partition. */
export interface Outlet {
  /** The size of what has not left this thread, for want of room. */
  readonly queuedBytes: number;
  /** Copies the message before it returns. */
  add(
    partition: number,
    payload: Payload,
    extras: Extras | undefined,
    confirmation?: Confirmation,
    tag?: number,
  ): void;
  /** The same for a message with a promise of its own. */
  addAwaited(
    partition: number,
    payload: Payload,
    extras: Extras | undefined,
    timeoutMs: number,
    watcher: Watcher | undefined,
  ): Promise<ProduceResult>;
  /** Adds messages without extras, tagged from 0. */
  addAll(partition: number, payloads: Payload[], confirmation: Confirmation): void;
  /**
   * Adds an unawaited message without extras behind the last one that was added. Returns false, and does nothing,
   * unless that one was unawaited too, came in this tick, and is still gathering company.
   */
  follow(payload: Payload): boolean;
  /** Sends what has been added, which otherwise leaves at the end of the tick. */
  send(): void;
  /** The same, unless earlier messages are still unconfirmed: then this one may as well gather company. */
  sendIfIdle(): void;
  /** Resolves when `queuedBytes` is at most `limitBytes`. */
  shortened(limitBytes: number): Promise<void>;
  /** Resolves when everything added so far has its outcome. */
  drained(): Promise<void>;
}
