import assert from 'node:assert/strict';
import { sorted } from '../../helpers/lists.js';
import { until } from '../../helpers/until.js';
import { test } from '../contract.js';
import { becomes, fail, gate, lettersIn, numbers, valueOf } from '../scene.js';

const AT_MOST_ONCE = { deliveryStrategy: 'atMostOnce' };

test('every group gets every message, and its members share them', async (scene) => {
  await scene.station({ partitionsNumber: 2 });
  const bothBusy = gate();
  const members = [];
  for (const consumerName of ['a', 'b'])
    members.push(await scene.consuming({ consumerName, consumerGroup: 'shared' }, () => bothBusy));
  await scene.send(numbers(100));
  await until(() => members.every(({ seen }) => seen.length > 0));
  bothBusy.open();
  await members[0].consumer.idle();
  assert.deepEqual(sorted(members.flatMap(({ seen }) => seen)), numbers(100));
  assert.deepEqual(sorted((await scene.drain()).seen), numbers(100));
});

test('a new group starts where it is told, and an existing one resumes', async (scene) => {
  await scene.send(numbers(5, 1));
  const starts = [
    { start: { startConsumeFromSequence: 3 }, expected: [3, 4, 5] },
    { start: { startConsumeFromSequence: 99 }, expected: [] },
    { start: { lastMessages: 2 }, expected: [4, 5] },
    { start: { lastMessages: 99 }, expected: [1, 2, 3, 4, 5] },
    { start: AT_MOST_ONCE, expected: [] },
  ];
  const drainAll = () =>
    Promise.all(
      starts.map(
        async ({ start }, index) => (await scene.drain({ consumerName: `g${index}`, ...start })).seen,
      ),
    );
  assert.deepEqual(
    await drainAll(),
    starts.map(({ expected }) => expected),
  );
  await scene.produce(6);
  assert.deepEqual(
    await drainAll(),
    starts.map(() => [6]),
  );
});

test('a consumer of one partition leaves the others to the rest of its group', async (scene) => {
  await scene.station({ partitionsNumber: 4 });
  await scene.send([1, 2, 3, 4], (n) => ({ producerPartitionNumber: n }));
  assert.deepEqual((await scene.drain({ consumerPartitionNumber: 2 })).seen, [2]);
  assert.deepEqual((await scene.drain({ consumerPartitionKey: 'a' })).seen, [4]);
  assert.deepEqual(sorted((await scene.drain()).seen), [1, 3]);
});

test('seek moves a running group by sequence and by time', async (scene) => {
  const station = await scene.station();
  await scene.send([1, 2]);
  const storedAtMs = Date.now();
  await until(() => Date.now() > storedAtMs + 2);
  await scene.send([3, 4]);
  const { consumer, seen, counts } = await scene.consuming();
  await consumer.idle();
  const time = (await station.read({ from: 3 }))[0].getTimeSent();
  for (const position of [{ sequence: 2 }, { time }, { time: new Date(Date.now() + 60_000) }]) {
    await consumer.seek(position);
    await consumer.idle();
  }
  await scene.produce(5);
  await consumer.idle();
  assert.deepEqual([seen, new Set(counts)], [[1, 2, 3, 4, 2, 3, 4, 3, 4, 5], new Set([1])]);
});

test('seekGroup moves one partition of a stopped group, past waiting retries', async (scene) => {
  const station = await scene.station({ partitionsNumber: 2 });
  await scene.send(numbers(6), (n) => ({ producerPartitionNumber: n < 3 ? 1 : 2 }));
  const { consumer } = await scene.consuming({}, (message) => valueOf(message) < 3 && message.delay(1e6));
  await scene.groupBecomes({ lag: 3, retrying: 3 });
  await consumer.stop();
  await station.seekGroup('group', { sequence: 3, partition: 1 });
  const { seen, counts } = await scene.drain();
  assert.deepEqual([seen, counts], [[2], [1]]);
  await assert.rejects(station.seekGroup('nobody', { sequence: 1 }), { code: 'NOT_FOUND' });
});

test('a paused consumer starts nothing until it resumes', async (scene) => {
  const { consumer, seen, counts } = await scene.consuming();
  await consumer.pause();
  await scene.send(numbers(20));
  await scene.drain({ consumerName: 'witness' });
  assert.deepEqual(seen, []);
  await consumer.resume();
  await consumer.idle();
  assert.deepEqual([sorted(seen), new Set(counts)], [numbers(20), new Set([1])]);
});

for (const [kind, options] of Object.entries({
  unordered: {},
  ordered: { ordered: 'partition' },
  'at-most-once': AT_MOST_ONCE,
})) {
  test(`an ${kind} consumer that stops and starts again loses, repeats and charges nothing`, async (scene) => {
    const consumer = await scene.consumer(options);
    await scene.send(numbers(100));
    const deliveries = [];
    for (const stopAt of [10, 20, 30, 100]) {
      const stopped = gate();
      await consumer.consume(async (message) => {
        if (deliveries.push(message) === stopAt) stopped.open(consumer.stop());
      });
      await stopped;
    }
    const seen = deliveries.map(valueOf);
    assert.deepEqual(options.ordered ? seen : sorted(seen), numbers(100));
    for (const message of deliveries) {
      assert.deepEqual([message.getDeliveryCount(), message.getSequenceNumber()], [1, valueOf(message) + 1]);
    }
    await scene.groupBecomes({ lag: 0 });
  });
}

test('deleting a group ends its consumers, and its namesake starts afresh', async (scene) => {
  const station = await scene.station();
  await scene.send([1, 2]);
  const { consumer } = await scene.consuming();
  await consumer.idle();
  await Promise.all([assert.rejects(consumer.done, { code: 'GROUP_DELETED' }), station.deleteGroup('group')]);
  await assert.rejects(station.deleteGroup('group'), { code: 'NOT_FOUND' });
  assert.deepEqual((await scene.drain()).seen, [1, 2]);
});

test('a group at work refuses another order, and takes it once it has stopped', async (scene) => {
  const { consumer } = await scene.consuming();
  await assert.rejects(scene.consuming({ ordered: 'key' }), { code: 'GROUP_CONFLICT' });
  await consumer.stop();
  await scene.send([1, 2]);
  assert.deepEqual((await scene.drain({ ordered: 'key' })).seen, [1, 2]);
});

test('at most once, a failure is a dead letter, and an overdue message is forgotten', async (scene) => {
  const station = await scene.station();
  const { consumer, seen } = await scene.consuming({ ...AT_MOST_ONCE, maxAckTimeMs: 2000 }, (message) =>
    [fail, () => message.nack(), gate, () => {}][valueOf(message)](),
  );
  await scene.send(numbers(4));
  await becomes(() => seen, numbers(4));
  await consumer.idle();
  assert.deepEqual(seen, numbers(4));
  assert.deepEqual(await lettersIn(station), [
    ['poison', 'group', 0],
    ['poison', 'group', 1],
  ]);
});
