import { type Confirmation, watch, type Watcher } from '../../backend/producing.js';
import type { ProduceResult } from '../../backend/records.js';
import { Deferred } from '../../support/deferred.js';
import { RingstationError } from '../../support/errors.js';

type Outcome = ProduceResult | RingstationError | Deferred<ProduceResult> | undefined;

/**
 * The promises of messages that are awaited one by one, and travel in one frame. Each is derived from one shared
 * promise, which takes less memory than a promise with its own resolvers. Reactions run in the order in
 * which they were added, so one function serves them all.
 */
export class RowPromises implements Confirmation {
  readonly timeoutMs: number;
  /** Also the tag of the next promise. */
  count = 0;
  readonly #firstOutcome = new Deferred();
  /** By tag. A Deferred stands for a message that was still undecided when its reaction ran. */
  #outcomes: Outcome[] = [];
  /** These two are by tag too, with holes for the messages that have no watcher. */
  readonly #watched: Promise<ProduceResult>[] = [];
  readonly #watchers: (Watcher | undefined)[] = [];
  #nextTag = 0;

  constructor(timeoutMs: number) {
    this.timeoutMs = timeoutMs;
  }

  /** Only before the first outcome. */
  add(watcher: Watcher | undefined): Promise<ProduceResult> {
    const promise = this.#firstOutcome.promise.then(this.#nextOutcome);
    const tag = this.count++;
    if (watcher) {
      this.#watched[tag] = promise;
      this.#watchers[tag] = watcher;
    }
    return promise;
  }

  confirm(tag: number, count: number, partition: number, sequence: number, duplicate: boolean): void {
    this.#expectOutcomes();
    for (let index = 0; index < count; index++) {
      const result = { partition, sequence: sequence && sequence + index, duplicate };
      if (tag + index < this.#nextTag) this.#deferredAt(tag + index).resolve(result);
      else this.#outcomes[tag + index] = result;
    }
  }

  fail(tag: number, count: number, error: RingstationError): void {
    this.#expectOutcomes();
    for (let at = tag; at < tag + count; at++) {
      if (at < this.#nextTag) this.#deferredAt(at).reject(error);
      else this.#outcomes[at] = error;
    }
  }

  #expectOutcomes(): void {
    if (this.#outcomes.length > 0) return;
    // oxlint-disable-next-line unicorn/no-new-array -- filled out of order
    this.#outcomes = new Array<Outcome>(this.count);
    this.#firstOutcome.resolve();
  }

  #deferredAt(tag: number): Deferred<ProduceResult> {
    return this.#outcomes[tag] as Deferred<ProduceResult>;
  }

  readonly #nextOutcome = (): ProduceResult | Promise<ProduceResult> => {
    const tag = this.#nextTag++;
    const outcome = this.#outcomes[tag] as ProduceResult | RingstationError | undefined;
    const watcher = tag < this.#watchers.length ? this.#watchers[tag] : undefined;
    if (outcome !== undefined && !(outcome instanceof RingstationError)) {
      watcher?.confirmed();
      return outcome;
    }
    if (watcher) void watch(this.#watched[tag]!, watcher);
    if (outcome) throw outcome;
    return (this.#outcomes[tag] = new Deferred<ProduceResult>()).promise;
  };
}
