import type { ProduceResult } from '../backend/records.js';
import { asRingstationError, RingstationError } from '../support/errors.js';
import { type Draft, draftOf, type MessageOptions, type ProduceOptions, type Serialize } from './draft.js';
import * as is from './options/rules.js';
import type { Publisher } from './publisher.js';
import { stationNamesRule, type Tidy } from './publishers.js';

export interface ProducerOptions<Value = unknown> {
  /** With a list, each station gets every message. */
  stationName: string | string[];
  producerName?: string;
  serialize?: Serialize<Value>;
}

export const PRODUCER_RULES = {
  stationName: stationNamesRule,
  producerName: is.name,
  serialize: is.callback,
};

export class Producer<Value = unknown> {
  readonly #publisher: Publisher;
  readonly #serialize: Serialize<unknown> | undefined;
  readonly #tidy: Tidy | undefined;
  #isStopped = false;

  /** @internal */
  constructor(publisher: Publisher, serialize: Serialize<Value> | undefined, tidy: Tidy | undefined) {
    this.#publisher = publisher;
    this.#serialize = serialize as Serialize<unknown> | undefined;
    this.#tidy = tidy;
  }

  /** Resolves once the message is queued. `flush` waits for the confirmation. */
  produce(options: MessageOptions<Value> & { asyncProduce: true }): Promise<void>;
  /** Resolves once the message is confirmed: by default, synced to disk. */
  produce(options: MessageOptions<Value> & { asyncProduce?: false }): Promise<ProduceResult>;
  produce(options: ProduceOptions<Value>): Promise<ProduceResult | undefined>;
  // Not `async`, which would make a promise for every queued message.
  produce(options: ProduceOptions<Value>): Promise<ProduceResult | void> {
    try {
      return this.#publisher.publish(this.#draftOf(options));
    } catch (error) {
      return Promise.reject(asRingstationError(error));
    }
  }

  /** Resolves once all are confirmed, to their results in order. If one is invalid, none is stored. */
  async produceBatch(messages: readonly MessageOptions<Value>[]): Promise<ProduceResult[]> {
    if (!Array.isArray(messages))
      throw is.invalid('The argument of produceBatch()', 'an array of { message }', messages);
    const drafts: Draft[] = [];
    try {
      for (const options of messages as MessageOptions<Value>[]) {
        const draft = this.#draftOf(options);
        // A serializer may return the same buffer every time.
        if (this.#serialize && typeof draft.payload !== 'string') draft.payload = Buffer.from(draft.payload);
        this.#publisher.check(draft);
        drafts.push(draft);
      }
    } catch (thrown) {
      const { code, message, cause } = asRingstationError(thrown);
      throw new RingstationError(
        code,
        `Nothing was stored, because of the message at index ${drafts.length}. ${message}`,
        { cause },
      );
    }
    return this.#publisher.publishBatch(drafts);
  }

  /** Resolves once everything produced so far is confirmed. */
  flush(): Promise<void> {
    return this.#publisher.flush();
  }

  /** Flushes, and takes no more messages. */
  stop(): Promise<void> {
    this.#isStopped = true;
    return this.flush();
  }

  /** The same as `stop`. */
  destroy(): Promise<void> {
    return this.stop();
  }

  #draftOf(options: ProduceOptions<Value>): Draft {
    if (this.#isStopped) throw new RingstationError('CLOSED', 'The producer is stopped. Create a new one.');
    return draftOf(this.#tidy ? this.#tidy(options) : options, this.#serialize);
  }
}
