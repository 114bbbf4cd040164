import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { sorted } from '../../helpers/lists.js';
import { until } from '../../helpers/until.js';
import { test, testAlone } from '../contract.js';
import { fail, fixture, lettersIn, numbers, valueOf } from '../scene.js';

const NEVER = { retry: { intervalMs: 3_600_000 } };

for (const [mode, waitsMs] of Object.entries({
  fixed: [40, 40, 40],
  incremental: [40, 80, 120],
  exponential: [40, 80, 160],
})) {
  test(`${mode} retries wait their time, and end in one dead letter`, async (scene) => {
    await scene.produce(1);
    const timesMs = [];
    const { counts } = await scene.drain({ retry: { mode, intervalMs: 40 } }, () => {
      timesMs.push(performance.now());
      fail();
    });
    assert.deepEqual(counts, [1, 2, 3, 4]);
    for (const [index, waitMs] of waitsMs.entries())
      assert.ok(timesMs[index + 1] - timesMs[index] >= waitMs - 2, `${timesMs.join(' ')}`);
    const letters = await (await scene.station()).deadLetters();
    assert.deepEqual(
      letters.map(({ deliveries }) => deliveries),
      [4],
    );
  });
}

test('nack and delay ignore the retry wait, and count as deliveries', async (scene) => {
  await scene.produce(1);
  const { counts } = await scene.drain({ ...NEVER, maxMsgDeliveries: 3 }, (message) =>
    message.getDeliveryCount() === 1 ? message.nack() : message.delay(20),
  );
  assert.deepEqual(counts, [1, 2, 3]);
  await scene.statsBecome({ deadLetters: 1 });
});

test('limits may be Infinity', async (scene) => {
  await scene.station({ retentionValue: Infinity, idempotencyWindowMs: Infinity });
  await scene.produce(1);
  const unlimited = { maxMsgDeliveries: Infinity, maxAckTimeMs: Infinity };
  const { counts } = await scene.drain(unlimited, (m) => m.getDeliveryCount() < 8 && m.nack());
  assert.deepEqual(counts, numbers(8, 1));
});

test('a message that waits for its retry holds up no other, and shows in the stats', async (scene) => {
  await scene.send(numbers(50));
  const { seen } = await scene.consuming(NEVER, (message) => valueOf(message) < 2 && fail());
  await scene.groupBecomes({ name: 'group', lag: 2, retrying: 2, inFlight: 0, consumers: 1, missed: 0 });
  assert.deepEqual(seen, numbers(50));
});

test('many messages that each fail once are each handled twice', async (scene) => {
  await scene.station({ partitionsNumber: 2 });
  await scene.send(numbers(60));
  const { seen } = await scene.drain({ parallelism: 8 }, (m) => m.getDeliveryCount() === 1 && fail());
  assert.deepEqual(sorted(seen), sorted([...numbers(60), ...numbers(60)]));
  await scene.groupBecomes({ lag: 0, retrying: 0 });
});

test('at maxPending a group takes no new messages', async (scene) => {
  await scene.send(numbers(20));
  const { seen } = await scene.consuming({ ...NEVER, maxPending: 3 }, () => fail());
  await scene.groupBecomes({ lag: 20, retrying: 3, inFlight: 0 });
  await scene.drain({ consumerName: 'witness' });
  assert.deepEqual(seen, numbers(3));
});

test('an overdue message is aborted, and comes again at once', async (scene) => {
  await scene.produce(1);
  const reasons = [];
  const { counts } = await scene.drain(
    { ...NEVER, maxAckTimeMs: 50, maxMsgDeliveries: 2 },
    async ({ signal }) => {
      if (!signal.aborted) await once(signal, 'abort');
      reasons.push(signal.reason.code);
      await new Promise(() => {});
    },
  );
  await until(() => reasons.length === 2);
  assert.deepEqual([counts, new Set(reasons)], [[1, 2], new Set(['DEADLINE_EXCEEDED'])]);
  await scene.statsBecome({ deadLetters: 1 });
});

test('a fetched message that is not settled comes again after its deadline', async (scene) => {
  await scene.produce(1);
  const consumer = await scene.consumer({ maxAckTimeMs: 50, batchMaxTimeToWaitMs: 30_000 });
  const [[first], [second]] = [await consumer.fetch(), await consumer.fetch()];
  assert.deepEqual([first.getDeliveryCount(), second.getDeliveryCount()], [1, 2]);
});

test('extend keeps a message past its deadline', async (scene) => {
  await scene.produce(1);
  const { counts } = await scene.drain({ maxAckTimeMs: 2500, parallelism: 2 }, async (message) => {
    for (const endMs = Date.now() + 3000; Date.now() < endMs; await sleep(50)) message.extend();
  });
  assert.deepEqual(counts, [1]);
});

testAlone(
  'a message that kills its pool thread becomes a dead letter, and the others pass',
  async (scene) => {
    await scene.send(numbers(5));
    const consumer = await scene.consumer({ maxMsgDeliveries: 1 });
    await consumer.consume({ module: fixture('handlers'), export: 'dies', inputs: { to: scene.other } });
    await consumer.idle();
    assert.deepEqual(sorted(await scene.values(scene.other)), [0, 2, 3, 4]);
    assert.deepEqual(await lettersIn(await scene.station()), [['poison', 'group', 1]]);
  },
);

testAlone('a stuck pool thread is replaced, and its message comes again', async (scene) => {
  await scene.produce(1);
  await scene.station({ name: scene.other });
  const consumer = await scene.consumer({ maxAckTimeMs: 300, maxMsgDeliveries: Infinity });
  await consumer.consume({ module: fixture('handlers'), export: 'spins', inputs: { to: scene.other } });
  await consumer.idle();
  assert.equal((await scene.values(scene.other))[0], 2);
});

test('large messages that fail together each come exactly once more', async (scene) => {
  await Promise.all(numbers(8).map((value) => scene.produce(`${value}`.padEnd(900_000))));
  const consumer = await scene.consumer({ batchSize: 8, batchMaxTimeToWaitMs: 30_000 });
  const batches = [];
  await consumer.consumeBatch((messages) => {
    batches.push(...messages.map((message) => 10 * message.getDeliveryCount() + valueOf(message)));
    for (const message of messages) if (message.getDeliveryCount() === 1) message.nack();
  });
  await consumer.idle();
  assert.deepEqual(sorted(batches), [...numbers(8, 10), ...numbers(8, 20)]);
});
