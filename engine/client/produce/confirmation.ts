import type { ProduceResult } from '../../protocol/records.js';
import { RingstationError } from '../../support/errors.js';
import { Deferred } from '../../support/promises.js';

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

/** One promise for several messages, tagged from 0. It settles when all have their outcome. */
export class JointConfirmation extends Deferred<ProduceResult[]> implements Confirmation {
  readonly timeoutMs: number;
  /** Four numbers for each run of messages: tag, count, partition (negative for a duplicate) and sequence. */
  readonly #runs: number[] = [];
  readonly #count: number;
  #undecided: number;
  #failure: RingstationError | undefined;
  #mayBeStored = false;

  constructor(timeoutMs: number, count: number) {
    super();
    this.timeoutMs = timeoutMs;
    this.#count = count;
    this.#undecided = count;
    if (count === 0) this.resolve([]);
  }

  confirm(tag: number, count: number, partition: number, sequence: number, duplicate: boolean): void {
    this.#runs.push(tag, count, duplicate ? -partition : partition, sequence);
    this.#mayBeStored = true;
    if ((this.#undecided -= count) === 0) this.#settle();
  }

  fail(_tag: number, count: number, error: RingstationError): void {
    this.#failure ??= error;
    this.#mayBeStored ||= error.mayBeStored;
    if ((this.#undecided -= count) === 0) this.#settle();
  }

  /** Made only at the end, so that results which the caller ignores die young. */
  #results(): ProduceResult[] {
    const runs = this.#runs;
    // oxlint-disable-next-line unicorn/no-new-array -- filled out of order
    const results = new Array<ProduceResult>(this.#count);
    for (let at = 0; at < runs.length; at += 4) {
      const tag = runs[at]!;
      const partition = runs[at + 2]!;
      const sequence = runs[at + 3]!;
      for (let index = 0; index < runs[at + 1]!; index++) {
        results[tag + index] = {
          partition: Math.abs(partition),
          sequence: sequence && sequence + index,
          duplicate: partition < 0,
        };
      }
    }
    return results;
  }

  #settle(): void {
    const failure = this.#failure;
    if (!failure) this.resolve(this.#results());
    else if (failure.mayBeStored === this.#mayBeStored) this.reject(failure);
    else {
      const message = `${failure.message} Other messages of the same call were stored.`;
      this.reject(new RingstationError(failure.code, message, { cause: failure, mayBeStored: true }));
    }
  }
}
