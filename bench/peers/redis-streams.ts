import assert from 'node:assert/strict';
import { Redis } from 'ioredis';
import type { Session, Stage } from '../harness/contender.js';
import { batchLength, sendInBatches } from '../workload/batches.js';
import { startRedis } from './redis-server.js';

const STREAM = 'events';
const GROUP = 'readers';

export async function open({ payloads, tally, dir }: Stage): Promise<Session> {
  const address = await startRedis(dir);
  const producer = new Redis(address);
  const consumer = new Redis(address);

  // ioredis writes a pipeline of strings as one string, which is faster than a pipeline of Buffers.
  const produce = (count: number) =>
    sendInBatches(
      { payloads, count },
      (index) => payloads.text(index),
      async (batch) => {
        const pipeline = producer.pipeline();
        for (const payload of batch) pipeline.xadd(STREAM, '*', 'data', payload);
        for (const [error] of (await pipeline.exec()) ?? []) assert.ifError(error);
      },
    );

  async function consume(count: number): Promise<void> {
    const length = batchLength(payloads);
    const acks: Promise<number>[] = [];
    for (let read = 0; read < count;) {
      const reply = await consumer.xreadgroup(
        'GROUP',
        GROUP,
        'reader',
        'COUNT',
        length,
        'BLOCK',
        0,
        'STREAMS',
        STREAM,
        '>',
      );
      const entries = reply?.[0]?.[1] ?? [];
      for (const [, fields] of entries) tally.readText(fields?.[1] ?? '');
      acks.push(consumer.xack(STREAM, GROUP, ...entries.map(([id]) => id)));
      read += entries.length;
    }
    const acked = (await Promise.all(acks)).reduce((sum, ids) => sum + ids, 0);
    assert.equal(acked, count);
  }

  return {
    async prepare(count) {
      await producer.xgroup('CREATE', STREAM, GROUP, '0', 'MKSTREAM');
      return {
        run: () => Promise.all([produce(count), consume(count)]),
        async finish() {
          assert.equal(await producer.xlen(STREAM), count);
          await producer.del(STREAM);
        },
      };
    },
    close: () => Promise.all([producer.quit(), consumer.quit()]),
  };
}
