// A quick async handler gets long leases, and each call's slot goes straight to the next message.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { until } from '../../helpers/until.js';
import { range, sorted, testOnBothStorages } from './scene.js';

const COUNT = 6000;
const MIDWAY = 5000;

/** Resolves to the consumer, and the ids that its handler has been called with. */
async function consumeAll(scene, options, act) {
  await scene.send(range(1, COUNT));
  const consumer = await scene.consumer(options);
  const ids = [];
  await consumer.consume(async (message) => {
    ids.push(message.getSequenceNumber());
    await act(message, consumer);
  });
  return { consumer, ids };
}

for (const method of ['pause', 'stop']) {
  testOnBothStorages(`${method} within a run of async calls starts no further message`, async (scene) => {
    const { ids } = await consumeAll(scene, {}, (message, consumer) => {
      if (message.getSequenceNumber() === MIDWAY) void consumer[method]();
    });
    await until(() => ids.length >= MIDWAY);
    await scene.letOthersPass();
    assert.deepEqual(ids, range(1, MIDWAY));
  });
}

testOnBothStorages(
  'a rejection within an ordered run of async calls is retried before the rest',
  async (scene) => {
    const { consumer, ids } = await consumeAll(scene, { ordered: 'partition' }, (message) => {
      if (message.getSequenceNumber() === MIDWAY && message.getDeliveryCount() === 1) throw new Error('once');
    });
    await consumer.idle();
    assert.deepEqual(ids, [...range(1, MIDWAY), ...range(MIDWAY, COUNT)]);
  },
);

testOnBothStorages('a run of async calls keeps to its parallelism, and fills it', async (scene) => {
  let running = 0;
  let peak = 0;
  const { consumer, ids } = await consumeAll(scene, { parallelism: 4 }, async (message) => {
    running++;
    if (message.getSequenceNumber() > MIDWAY) peak = Math.max(peak, running);
    await (message.getSequenceNumber() % 50 === 0 ? nextTurn() : undefined);
    running--;
  });
  await consumer.idle();
  assert.equal(peak, 4);
  assert.deepEqual(sorted(ids), range(1, COUNT));
});
