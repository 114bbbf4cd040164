import type { RingstationError } from '../../support/errors.js';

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
