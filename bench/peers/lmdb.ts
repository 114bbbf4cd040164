import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { Session, Stage } from '../harness/contender.js';
import { sendOrdersInBatches } from '../workload/batches.js';
import { orderAsLine } from '../workload/orders.js';
import { CONSUMER, openQueue } from './lmdb-queue.js';
import { openReader, untilRead } from './post-message.js';

export function open(stage: Stage): Session {
  const { payloads, dir } = stage;
  const { root, messages, positions } = openQueue(dir);
  // The types leave out the options of an asynchronous put.
  const put = messages.put.bind(messages) as (offset: number, line: string, options: unknown) => unknown;
  const atEnd = { append: true };
  let nextOffset = 0;

  return openReader(stage, 'lmdb-reader', (worker, count) => ({
    async run() {
      await sendOrdersInBatches({ payloads, count }, async (orders) => {
        const committed = messages.batch(() => {
          for (const order of orders) put(nextOffset++, orderAsLine(order), atEnd);
        });
        const endOffset = nextOffset;
        await Promise.all([committed, root.flushed]);
        worker.postMessage(endOffset);
      });
      await untilRead(worker);
    },
    async finish() {
      worker.postMessage('save');
      await once(worker, 'message');
      root.resetReadTxn();
      assert.equal(positions.get(CONSUMER), nextOffset);
      await messages.clearAsync();
      await root.flushed;
    },
  }));
}
