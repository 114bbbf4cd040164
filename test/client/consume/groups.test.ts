import assert from 'node:assert/strict';
import { idsOf, range, sorted, testEverywhere, testInBothPlaces, testOnBothStorages } from './scene.js';
import { until } from '../../helpers/until.js';

testEverywhere('every group gets every message, and its members share them', async (scene) => {
  for (const consumerName of ['a', 'b']) await scene.start({ consumerName, consumerGroup: 'pair' });
  await scene.start({ consumerName: 'alone' });
  await scene.send(range(1, 100).map((id) => ({ id, steps: ['wait'] })));
  await scene.untilStarted(3);
  scene.openGate();
  await scene.broker.idle();
  assert.deepEqual(scene.started('alone'), range(1, 100));
  assert.deepEqual(sorted([...scene.started('a'), ...scene.started('b')]), range(1, 100));
});

testInBothPlaces('a group resumes after a restart, whatever start it asks for', async (scene) => {
  await scene.send(range(1, 5));
  await scene.drain();
  await scene.send(range(6, 9));
  await scene.restart();
  await scene.drain({ startConsumeFromSequence: 2 });
  assert.deepEqual(scene.started(), range(1, 9));
});

testOnBothStorages('a new group starts where its options say', async (scene) => {
  const starts = Object.entries({
    plain: [{}, 1],
    sequence: [{ startConsumeFromSequence: 4 }, 4],
    last: [{ lastMessages: 2 }, 5],
    none: [{ lastMessages: 0 }, 7],
    all: [{ lastMessages: 100 }, 1],
    once: [{ deliveryStrategy: 'atMostOnce' }, 7],
    early: [{ deliveryStrategy: 'atMostOnce', startConsumeFromSequence: 2 }, 2],
  });
  await scene.send(range(1, 6));
  for (const [consumerName, [options]] of starts) await scene.start({ consumerName, ...options });
  await scene.send([7]);
  await scene.broker.idle();
  for (const [name, [, first]] of starts) assert.deepEqual(scene.started(name), range(first, 7), name);
});

testEverywhere('seek moves a running group back', async (scene) => {
  await scene.send(range(1, 5));
  const consumer = await scene.start();
  await consumer.idle();
  await consumer.seek({ sequence: 3 });
  await consumer.idle();
  assert.deepEqual(scene.started(), [1, 2, 3, 4, 5, 3, 4, 5]);
});

testInBothPlaces('the ack of a handler that ran through a seek does not undo the seek', async (scene) => {
  await scene.send([1, { id: 2, steps: ['wait'] }, 3]);
  const consumer = await scene.start();
  await scene.untilStarted(2);
  await consumer.seek({ sequence: 1 });
  scene.openGate();
  await consumer.idle();
  assert.deepEqual(scene.started(), [1, 2, 1, 2, 3]);
});

testOnBothStorages('seek by time goes to the first message at or after it', async (scene) => {
  await scene.send([1, 2]);
  const time = new Date(Date.now() + 1);
  await until(() => Date.now() > time.getTime());
  await scene.send([3, 4]);
  const consumer = await scene.consumer();
  await consumer.seek({ time });
  assert.deepEqual(idsOf(await consumer.fetch()), [3, 4]);
});

testInBothPlaces(
  'a consumer with a partition filter leaves the other partitions to its group',
  async (scene) => {
    await scene.send(range(1, 9).map((id) => ({ id, partition: ((id - 1) % 3) + 1 })));
    await scene.drain({ consumerPartitionNumber: 2 });
    assert.deepEqual(scene.started(), [2, 5, 8]);
    // "a" hashes to 3387765255, a multiple of 3.
    await scene.drain({ consumerPartitionKey: 'a' });
    await scene.drain();
    assert.deepEqual(scene.started().slice(3), [1, 4, 7, 3, 6, 9]);
  },
  { partitionsNumber: 3 },
);

for (const options of [{ ordered: 'key' }, { deliveryStrategy: 'atMostOnce' }]) {
  testInBothPlaces(
    `${JSON.stringify(options)} is refused while the group works without it`,
    async (scene) => {
      const first = await scene.start();
      await assert.rejects(scene.start(options), { code: 'GROUP_CONFLICT' });
      await first.stop();
      await scene.send([1]);
      await scene.drain(options);
      assert.deepEqual(scene.started(), [1]);
    },
  );
}

testInBothPlaces(
  'guarantee 6: a stalled consumer holds up no producer, and once lapped continues from the segments',
  async (scene) => {
    const consumer = await scene.start();
    await scene.send([{ id: 1, steps: ['wait'] }]);
    const padding = 'x'.repeat(48 * 1024);
    for (const first of [2, 102, 202])
      await scene.send(range(first, first + 99).map((id) => ({ id, padding })));
    scene.openGate();
    await consumer.idle();
    assert.deepEqual(scene.started(), range(1, 301));
  },
);

testEverywhere('a reader continues through segments that were compressed under it', async (scene) => {
  await scene.send(range(1, 1000).map((id) => ({ id, steps: id === 500 ? ['wait'] : [] })));
  const consumer = await scene.start();
  await scene.untilStarted(500);
  await scene.station.compact();
  scene.openGate();
  await consumer.idle();
  assert.deepEqual(scene.started(), range(1, 1000));
});
