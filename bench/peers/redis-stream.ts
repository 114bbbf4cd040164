import assert from 'node:assert/strict';
import { Redis, type RedisOptions } from 'ioredis';
import { batchLength, sendInBatches } from '../workload/batches.js';
import type { Payloads } from '../workload/payloads.js';
import type { Address } from './server.js';

const STREAM = 'events';
const GROUP = 'readers';

export type Read = (payload: Buffer) => void;

/** A stream with one consumer group, and a connection for each side. */
export class RedisStream {
  readonly #producer: Redis;
  readonly #consumer: Redis;
  readonly #payloads: Payloads;

  constructor(
    address: Address,
    payloads: Payloads,
    producerOptions: Pick<RedisOptions, 'enableAutoPipelining'>,
  ) {
    this.#producer = new Redis({ ...address, ...producerOptions });
    this.#consumer = new Redis(address);
    this.#payloads = payloads;
  }

  async create(): Promise<void> {
    await this.#producer.xgroup('CREATE', STREAM, GROUP, '0', 'MKSTREAM');
  }

  add(index: number): Promise<unknown> {
    return this.#producer.xadd(STREAM, '*', 'data', this.#payloads.text(index));
  }

  // ioredis writes a pipeline of strings as one string, which is faster than a pipeline of Buffers.
  addInBatches(count: number): Promise<void> {
    return sendInBatches(
      { payloads: this.#payloads, count },
      (index) => this.#payloads.text(index),
      async (batch) => {
        const pipeline = this.#producer.pipeline();
        for (const payload of batch) pipeline.xadd(STREAM, '*', 'data', payload);
        for (const [error] of (await pipeline.exec()) ?? []) assert.ifError(error);
      },
    );
  }

  /** Reads messages as they come. */
  async follow(count: number, read: Read): Promise<void> {
    const acks: Promise<number>[] = [];
    for (let left = count; left > 0;) left -= await this.#readBatch(batchLength(this.#payloads), read, acks);
    await Promise.all(acks);
  }

  /** Reads messages that are all there, so several reads can be in flight without one of them blocking. */
  async drain(count: number, read: Read): Promise<void> {
    const acks: Promise<number>[] = [];
    await sendInBatches({ payloads: this.#payloads, count }, Number, ({ length }) =>
      this.#readBatch(length, read, acks),
    );
    await Promise.all(acks);
  }

  async checkAndDelete(count: number): Promise<void> {
    const [unacked] = await this.#producer.xpending(STREAM, GROUP);
    assert.deepEqual({ stored: await this.#producer.xlen(STREAM), unacked }, { stored: count, unacked: 0 });
    await this.#producer.del(STREAM);
  }

  close(): Promise<unknown> {
    return Promise.all([this.#producer.quit(), this.#consumer.quit()]);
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
      STREAM,
      '>',
    );
    const entries = reply?.[0]?.[1] ?? [];
    for (const [, fields] of entries) read(fields![1]!);
    acks.push(this.#consumer.xack(STREAM, GROUP, ...entries.map(([id]) => id.toString())));
    return entries.length;
  }
}
