import type { Confirmation } from '../backend/producing.js';
import type { ProduceResult } from '../backend/records.js';
import { Deferred } from '../support/deferred.js';
import { RingstationError } from '../support/errors.js';

/** The promise of one message to one station. */
export class SingleConfirmation extends Deferred<ProduceResult> implements Confirmation {
  readonly timeoutMs: number;

  constructor(timeoutMs: number) {
    super();
    this.timeoutMs = timeoutMs;
  }

  confirm(_tag: number, _count: number, partition: number, sequence: number, duplicate: boolean): void {
    this.resolve({ partition, sequence, duplicate });
  }

  fail(_count: number, error: RingstationError): void {
    this.reject(error);
  }
}

/** One promise for several messages, tagged from 0. It settles when all have their outcome. */
export class JointConfirmation extends Deferred<ProduceResult[]> implements Confirmation {
  readonly timeoutMs: number;
  readonly #results: ProduceResult[];
  #undecided: number;
  #failure: RingstationError | undefined;
  #mayBeStored = false;

  constructor(timeoutMs: number, count: number) {
    super();
    this.timeoutMs = timeoutMs;
    // oxlint-disable-next-line unicorn/no-new-array -- filled out of order
    this.#results = new Array<ProduceResult>(count);
    this.#undecided = count;
    if (count === 0) this.resolve([]);
  }

  confirm(tag: number, count: number, partition: number, sequence: number, duplicate: boolean): void {
    for (let index = 0; index < count; index++) {
      this.#results[tag + index] = { partition, sequence: sequence && sequence + index, duplicate };
    }
    this.#mayBeStored = true;
    if ((this.#undecided -= count) === 0) this.#settle();
  }

  fail(count: number, error: RingstationError): void {
    this.#failure ??= error;
    this.#mayBeStored ||= error.mayBeStored;
    if ((this.#undecided -= count) === 0) this.#settle();
  }

  #settle(): void {
    const failure = this.#failure;
    if (!failure) this.resolve(this.#results);
    else if (failure.mayBeStored === this.#mayBeStored) this.reject(failure);
    else {
      const message = `${failure.message} Other messages of the same call were stored.`;
      this.reject(new RingstationError(failure.code, message, { cause: failure, mayBeStored: true }));
    }
  }
}
