import type { ProduceResult } from '../../protocol/records.js';
import { Deferred } from '../../support/promises.js';
import { RingstationError } from '../../support/errors.js';
import { watch, type Confirmation, type Watcher } from './confirmation.js';

/** A Deferred stands for a message that was still undecided when the first of its frame was. */
type RowResult = ProduceResult | RingstationError | Deferred<ProduceResult> | undefined;

/**
 * The promises of messages that are awaited one by one, and travel in one frame. Each is derived from one shared
 * promise, which takes less memory than a promise with its own resolvers.
 */
export class RowPromises implements Confirmation {
  readonly timeoutMs: number;
  /** Also the tag of the next promise. */
  count = 0;
  readonly #firstResult = new Deferred();
  /** By tag. */
  #results: RowResult[] = [];
  /** These two are by tag too, with holes for the messages that have no watcher. */
  readonly #watched: Promise<ProduceResult>[] = [];
  readonly #watchers: (Watcher | undefined)[] = [];

  constructor(timeoutMs: number) {
    this.timeoutMs = timeoutMs;
  }

  /** Only before the first result. */
  add(watcher: Watcher | undefined): Promise<ProduceResult> {
    const tag = this.count++;
    const promise = this.#firstResult.promise.then(this.#resultOf.bind(this, tag));
    if (watcher) {
      this.#watched[tag] = promise;
      this.#watchers[tag] = watcher;
    }
    return promise;
  }

  confirm(tag: number, count: number, partition: number, sequence: number, duplicate: boolean): void {
    for (let index = 0; index < count; index++)
      this.#decide(tag + index, { partition, sequence: sequence && sequence + index, duplicate });
  }

  fail(tag: number, count: number, error: RingstationError): void {
    for (let index = 0; index < count; index++) this.#decide(tag + index, error);
  }

  #decide(tag: number, result: ProduceResult | RingstationError): void {
    if (this.#results.length === 0) {
      // oxlint-disable-next-line unicorn/no-new-array -- filled out of order
      this.#results = new Array<RowResult>(this.count);
      this.#firstResult.resolve();
    }
    const late = this.#results[tag] as Deferred<ProduceResult> | undefined;
    if (late === undefined) this.#results[tag] = result;
    else if (result instanceof RingstationError) late.reject(result);
    else late.resolve(result);
  }

  #resultOf(tag: number): ProduceResult | Promise<ProduceResult> {
    const result = this.#results[tag] as ProduceResult | RingstationError | undefined;
    const watcher = tag < this.#watchers.length ? this.#watchers[tag] : undefined;
    if (result !== undefined && !(result instanceof RingstationError)) {
      watcher?.confirmed();
      return result;
    }
    if (watcher) void watch(this.#watched[tag]!, watcher);
    if (result) throw result;
    return (this.#results[tag] = new Deferred<ProduceResult>()).promise;
  }
}
