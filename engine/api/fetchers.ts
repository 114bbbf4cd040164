import { isPlainData } from '../backend/encoding.js';
import type { Consumer } from './consumer.js';
import { CONSUMER_RULES } from './options/consumer-options.js';
import * as is from './options/rules.js';

/** These belong to one fetch, and not to its consumer. */
const WITHOUT_BATCHING = { batchSize: undefined, batchMaxTimeToWaitMs: undefined };

/** The consumers behind `fetchMessages`: one for each set of options. */
export class Fetchers {
  readonly #create: (options: unknown) => Promise<Consumer<unknown>>;
  readonly #byKey = new Map<string, Promise<Consumer<unknown>>>();
  /** A loop gives the same options each time, and checking them takes longer than the fetch. */
  #last: { options: Record<string, unknown>; consumer: Consumer<unknown> } | undefined;

  constructor(create: (options: unknown) => Promise<Consumer<unknown>>) {
    this.#create = create;
  }

  /** The consumer of the call before, if that had the very same options. */
  repeated(given: unknown): Consumer<unknown> | undefined {
    const last = this.#last;
    return last && !last.consumer.receiving.endedBy && isPlainData(given) && isSame(given, last.options)
      ? last.consumer
      : undefined;
  }

  async find(given: unknown): Promise<Consumer<unknown>> {
    const options = is.checkOptions('fetchMessages()', given, CONSUMER_RULES);
    const asGiven = { ...(given as object) };
    const key = JSON.stringify({
      ...options,
      ...WITHOUT_BATCHING,
      deserialize: options.deserialize?.toString(),
    });
    for (;;) {
      const fetcher = this.#byKey.get(key) ?? this.#create({ ...options, ...WITHOUT_BATCHING });
      this.#byKey.set(key, fetcher);
      const forget = (): boolean => this.#byKey.get(key) === fetcher && this.#byKey.delete(key);
      fetcher.catch(forget);
      const consumer = await fetcher;
      if (consumer.receiving.endedBy) forget();
      else return (this.#last = { options: asGiven, consumer }).consumer;
    }
  }
}

/** An object among the values may have been changed inside, so it never counts as the same. */
function isSame(options: Record<string, unknown>, known: Record<string, unknown>): boolean {
  const names = Object.keys(options);
  return (
    names.length === Object.keys(known).length &&
    names.every((name) => name in known && options[name] === known[name] && typeof options[name] !== 'object')
  );
}
