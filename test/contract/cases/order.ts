import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { sorted } from '../../helpers/lists.js';
import { test } from '../contract.js';
import { becomes, fail, fixture, keyed, numbers, valueOf } from '../scene.js';

const keyOf = (value) => `key ${value % 4}`;
const linesOf = (values) => numbers(4).map((line) => values.filter((value) => value % 4 === line));

for (const ordered of ['key', 'partition']) {
  test(`in ${ordered} order, two consumers run a line one at a time, through retries`, async (scene) => {
    await scene.station({ partitionsNumber: 2 });
    await scene.send(numbers(60), keyed(keyOf));
    const [done, running, overlaps] = [[], new Set(), []];
    const handler = async (message) => {
      const line = ordered === 'key' ? message.getKey() : message.getPartition();
      if (running.has(line)) overlaps.push(line);
      running.add(line);
      await nextTurn();
      running.delete(line);
      if (valueOf(message) % 7 === 0 && message.getDeliveryCount() < 3) fail();
      done.push(valueOf(message));
    };
    await scene.consuming({ ordered, parallelism: 4 }, handler);
    await scene.drain({ ordered, parallelism: 4 }, handler);
    assert.deepEqual([linesOf(done), overlaps], [linesOf(numbers(60)), []]);
  });

  test(`${ordered} order holds on the pool, through retries`, async (scene) => {
    await scene.send(numbers(24), keyed(keyOf));
    const consumer = await scene.consumer({ ordered, parallelism: 4 });
    await consumer.consume({
      module: fixture('handlers'),
      export: 'failsFirst',
      inputs: { to: scene.other },
    });
    await consumer.idle();
    assert.deepEqual(linesOf(await scene.values(scene.other)), linesOf(numbers(24)));
  });

  test(`in ${ordered} order, a dead letter lets the next message go`, async (scene) => {
    await scene.send(
      [0, 1, 2],
      keyed(() => 'one'),
    );
    const { seen } = await scene.drain({ ordered, maxMsgDeliveries: 2 }, (m) => valueOf(m) === 1 && fail());
    assert.deepEqual(seen, [0, 1, 1, 2]);
  });
}

test('a key that waits for a retry holds up neither other keys nor keyless messages', async (scene) => {
  await scene.send(
    numbers(200),
    keyed(() => 'stuck'),
  );
  await scene.produce(200, { producerPartitionKey: 'free' });
  await scene.produce(201);
  const { seen } = await scene.consuming({ ordered: 'key' }, (m) => valueOf(m) === 0 && m.delay(1e6));
  await scene.groupBecomes({ lag: 200, retrying: 1 });
  assert.deepEqual(sorted(seen), [0, 200, 201]);
});

test('a partition that waits for a retry holds up no other', async (scene) => {
  await scene.station({ partitionsNumber: 2 });
  await scene.send(numbers(6), (n) => ({ producerPartitionNumber: 1 + (n % 2) }));
  const { seen } = await scene.consuming({ ordered: 'partition' }, (m) => valueOf(m) === 0 && m.delay(1e6));
  await becomes(() => sorted(seen), [0, 1, 3, 5]);
  await scene.groupBecomes({ lag: 3, retrying: 1 });
});

test('an ordered group starts in the middle, and goes back by a seek', async (scene) => {
  await scene.send(numbers(5, 1));
  const { consumer, seen } = await scene.consuming({ ordered: 'partition', startConsumeFromSequence: 4 });
  await consumer.idle();
  await consumer.seek({ sequence: 2 });
  await consumer.idle();
  assert.deepEqual(seen, [4, 5, 2, 3, 4, 5]);
});

test('fetch keeps partition order from one call to the next', async (scene) => {
  await scene.send(numbers(9));
  const consumer = await scene.consumer({ ordered: 'partition', batchSize: 2, batchMaxTimeToWaitMs: 30_000 });
  const seen = [];
  while (seen.length < 9)
    for (const message of await consumer.fetch()) {
      seen.push(valueOf(message));
      message.ack();
    }
  assert.deepEqual(seen, numbers(9));
});
