import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../../helpers/broker.js';
import { sorted } from '../../helpers/lists.js';
import { until } from '../../helpers/until.js';
import { testRestart } from '../contract.js';
import { becomes, fail, lettersIn, numbers, valueOf } from '../scene.js';

const closing = (broker) => until(() => !broker.isConnected());

testRestart('messages, options, ids, schemas, dead letters and delayed messages stay', async (scene) => {
  await scene.enforce('json', { type: 'number' });
  const before = await scene.station();
  await before.update({ retentionValue: Infinity });
  const { options } = before;
  await scene.produce(1, { msgId: 'id' });
  await scene.bury();
  await scene.produce(2, { delayMs: 3_600_000 });
  await scene.restart();
  const station = await scene.station();
  assert.deepEqual([station.options, await lettersIn(station)], [options, [['poison', 'group', 1]]]);
  assert.deepEqual(await scene.produce(1, { msgId: 'id' }), { partition: 1, sequence: 1, duplicate: true });
  await assert.rejects(scene.produce([]), { code: 'SCHEMA_VIOLATION' });
  await scene.statsBecome({ messages: 1, delayed: 1 });
});

for (const [kind, options] of Object.entries({
  unordered: {},
  ordered: { ordered: 'partition' },
  'at-most-once': { deliveryStrategy: 'atMostOnce' },
})) {
  testRestart(`close waits for an ${kind} handler, and leaves the rest uncharged`, async (scene) => {
    const { broker } = scene;
    const before = await scene.consuming(options, async (message, context) => {
      if (valueOf(message) !== 9) return;
      await closing(broker);
      await context.produce({ stationName: scene.other, message: 9 });
    });
    await scene.station({ name: scene.other });
    await scene.send(numbers(100));
    await until(() => before.seen.includes(9));
    await scene.restart();
    const { seen, counts } = await scene.drain(options);
    // Without an order, a run that is taken back may be passed by the next one.
    const all = [...before.seen, ...seen];
    assert.deepEqual([before.seen.at(-1), options.ordered ? all : sorted(all)], [9, numbers(100)]);
    assert.deepEqual([new Set(counts), await scene.values(scene.other)], [new Set([1]), [9]]);
  });
}

testRestart('a handler that close stops waiting for is aborted, and not charged', async (scene) => {
  await scene.produce(1);
  const signals = [];
  await scene.consuming({}, async ({ signal }) => {
    signals.push(signal);
    await once(signal, 'abort');
    fail();
  });
  await until(() => signals.length > 0);
  await scene.restart();
  assert.ok(signals[0].aborted);
  assert.deepEqual((await scene.drain()).counts, [1]);
});

testRestart('of fetched messages, those that were not acked come again uncharged', async (scene) => {
  await scene.send(numbers(6));
  const fetched = await (await scene.consumer({ batchMaxTimeToWaitMs: 0 })).fetch();
  for (const message of fetched) if (valueOf(message) % 2 === 1) message.ack();
  await scene.restart();
  const { seen, counts } = await scene.drain();
  assert.deepEqual([fetched.length, sorted(seen), counts], [6, [0, 2, 4], [1, 1, 1]]);
});

for (const ordered of [false, 'partition']) {
  testRestart(`delivery counts and retry times stay, with ordered: ${ordered}`, async (scene) => {
    const { broker } = scene;
    await scene.produce(1);
    let dueAtMs;
    const before = await scene.consuming({ ordered }, async (message) => {
      if (message.getDeliveryCount() === 1) return message.nack();
      await closing(broker);
      dueAtMs = Date.now() + 3000;
      message.delay(3000);
    });
    await until(() => before.seen.length === 2);
    await scene.restart();
    const timesMs = [];
    const { counts } = await scene.drain({ ordered }, () => (timesMs.push(Date.now()), fail()));
    assert.deepEqual(counts, [3, 4]);
    assert.ok(timesMs[0] >= dueAtMs - 5);
  });
}

testRestart('a resent letter stays until its group runs', async (scene) => {
  await scene.produce(1);
  await scene.bury();
  await (await scene.station()).resendDeadLetters();
  await scene.restart();
  assert.deepEqual((await scene.drain()).seen, [1]);
});

testRestart('close stores what nobody awaited, and functions and sinks go on with it', async (scene) => {
  await scene.attach('double');
  await scene.sink({ toStation: scene.other });
  const producer = await scene.producer();
  await scene.restart(() => {
    for (const message of numbers(100)) void producer.produce({ message, asyncProduce: true });
  });
  await assert.rejects(producer.produce({ message: 0 }), { code: 'CLOSED' });
  await scene.produce(100);
  await scene.holds(
    numbers(101).map((value) => 2 * value),
    scene.other,
  );
});

testRestart('messages wait for a module that no longer loads, until it is detached', async (scene) => {
  const module = join(tempDir(scene.t), 'step.mjs');
  writeFileSync(module, 'export const gone = () => ({ processedMessage: 0, processedHeaders: {} });');
  await scene.attach('gone', { module });
  await scene.restart(() => rmSync(module));
  await scene.produce(1);
  const station = await scene.station();
  await becomes(
    async () => (await station.stats()).functions.map(({ lag, error }) => [lag, !!error]),
    [[1, true]],
  );
  assert.deepEqual(await scene.values(), []);
  await scene.broker.detachFunction({ stationName: scene.name, name: 'gone' });
  await scene.holds([1]);
});
