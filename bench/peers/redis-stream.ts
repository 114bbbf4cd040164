import assert from 'node:assert/strict';
import { Redis, type ChainableCommander } from 'ioredis';
import { batchLength, range, sendInBatches, sendOrdersInBatches } from '../workload/batches.js';
import { TRACE_HEADER, type Order, type OrderEvent } from '../workload/orders.js';
import type { Payloads } from '../workload/payloads.js';
import type { Tally } from '../workload/tally.js';
import type { Address } from './server.js';

const GROUP = 'readers';

/** Takes an entry's names and values, in turn. */
export type Read = (fields: Buffer[]) => void;

export interface StreamOptions {
  enableAutoPipelining?: boolean;
  /** One, unless set. */
  streams?: number;
}

function fieldsOf({ message, producerPartitionKey, headers }: Order): string[] {
  return [
    'data',
    JSON.stringify(message),
    'key',
    producerPartitionKey,
    TRACE_HEADER,
    headers[TRACE_HEADER],
    'channel',
    headers.channel,
  ];
}

export function payloadReader(tally: Tally): Read {
  return (fields) => tally.readBytes(fields[1]!);
}

export function orderReader(tally: Tally): Read {
  return (fields) =>
    tally.readOrder(
      JSON.parse(fields[1]!.toString()) as OrderEvent,
      fields[3]!.toString(),
      fields[5]!.toString(),
    );
}

/** A stream, or several, with one consumer group, and a connection for each side. Batches go to the first. */
export class RedisStream {
  readonly #producer: Redis;
  readonly #consumer: Redis;
  readonly #payloads: Payloads;
  readonly #names: string[];

  constructor(
    address: Address,
    payloads: Payloads,
    { enableAutoPipelining = false, streams = 1 }: StreamOptions,
  ) {
    this.#producer = new Redis({ ...address, enableAutoPipelining });
    this.#consumer = new Redis(address);
    this.#payloads = payloads;
    this.#names = range(0, streams, (index) => `events-${index}`);
  }

  async create(): Promise<void> {
    await Promise.all(
      this.#names.map((name) => this.#producer.xgroup('CREATE', name, GROUP, '0', 'MKSTREAM')),
    );
  }

  add(index: number): Promise<unknown> {
    return this.#producer.xadd(this.#names[0]!, '*', 'data', this.#payloads.text(index));
  }

  addOrder(index: number, caller: number): Promise<unknown> {
    const name = this.#names[caller % this.#names.length]!;
    return this.#producer.xadd(name, '*', ...fieldsOf(this.#payloads.order(index)));
  }

  // ioredis writes a pipeline of strings as one string, which is faster than a pipeline of Buffers.
  addInBatches(count: number): Promise<void> {
    return sendInBatches(
      { payloads: this.#payloads, count },
      (index) => this.#payloads.text(index),
      (batch) =>
        this.#inPipeline(batch, (pipeline, payload) => pipeline.xadd(this.#names[0]!, '*', 'data', payload)),
    );
  }

  addOrdersInBatches(count: number): Promise<void> {
    return sendOrdersInBatches({ payloads: this.#payloads, count }, (batch) =>
      this.#inPipeline(batch, (pipeline, order) => pipeline.xadd(this.#names[0]!, '*', ...fieldsOf(order))),
    );
  }

  /** Reads messages as they come. */
  async follow(count: number, read: Read): Promise<void> {
    const acks: Promise<number>[] = [];
    for (let left = count; left > 0;) left -= await this.#readBatch(batchLength(this.#payloads), read, acks);
    await Promise.all(acks);
  }

  /** Reads one stream whose messages are all there, so several reads can be in flight without one of them blocking. */
  async drain(count: number, read: Read): Promise<void> {
    const acks: Promise<number>[] = [];
    await sendInBatches({ payloads: this.#payloads, count }, Number, ({ length }) =>
      this.#readBatch(length, read, acks),
    );
    await Promise.all(acks);
  }

  async checkAndDelete(count: number): Promise<void> {
    let stored = 0;
    for (const name of this.#names) {
      const [unacked] = await this.#producer.xpending(name, GROUP);
      assert.equal(unacked, 0);
      stored += await this.#producer.xlen(name);
    }
    assert.equal(stored, count);
    await this.#producer.del(this.#names);
  }

  close(): Promise<unknown> {
    return Promise.all([this.#producer.quit(), this.#consumer.quit()]);
  }

  async #inPipeline<T>(batch: T[], add: (pipeline: ChainableCommander, item: T) => unknown): Promise<void> {
    const pipeline = this.#producer.pipeline();
    for (const item of batch) add(pipeline, item);
    for (const [error] of (await pipeline.exec()) ?? []) assert.ifError(error);
  }

  // As Buffers, which is how Ringstation's handlers get their payloads: decoding them would slow Redis down.
  async #readBatch(most: number, read: Read, acks: Promise<number>[]): Promise<number> {
    const reply = await this.#consumer.xreadgroupBuffer(
      'GROUP',
      GROUP,
      'reader',
      'COUNT',
      most,
      'BLOCK',
      0,
      'STREAMS',
      ...this.#names,
      ...this.#names.map(() => '>'),
    );
    let length = 0;
    for (const [name, entries] of reply ?? []) {
      for (const [, fields] of entries) read(fields!);
      acks.push(this.#consumer.xack(name.toString(), GROUP, ...entries.map(([id]) => id.toString())));
      length += entries.length;
    }
    return length;
  }
}
