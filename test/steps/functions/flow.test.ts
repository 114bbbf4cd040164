import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import {
  assertRefused,
  assertStats,
  capped,
  KIB,
  range,
  readValues,
  valuesOf,
} from '../../stores/local/station/helpers.js';
import { until } from '../../helpers/until.js';
import { openSharedBroker, pipelineOn, testOnBoth } from './scene.js';

const { broker } = await openSharedBroker();

for (const [name, parallelism, count] of [
  ['stall', 2, 2000],
  ['dawdle', 32, 500],
] as const) {
  testOnBoth(
    broker,
    `order is kept when ${parallelism} calls ${name} unevenly`,
    {},
    async ({ attach, run }) => {
      await attach(name, { parallelism });
      await attach('odd');
      await attach('refuse', { inputs: { values: [101] } });
      const values = range(1, count);
      assert.deepEqual(
        await run(...values),
        values.filter((value) => value % 2 === 1 && value !== 101),
      );
    },
  );
}

test('calls overlap up to the least parallelism in the chain', async () => {
  const { attach, run } = await pipelineOn(broker);
  await attach('crowd', { parallelism: 8 });
  const most = Math.max(...(await run(...range(1, 40))));
  assert.ok(most > 1 && most <= 8, `${most} at once`);
  await attach('same', { parallelism: 1 });
  assert.deepEqual((await run(...range(1, 10))).slice(40), Array(10).fill(1));
});

testOnBoth(broker, 'idle() waits for inputs, which readers do not see', {}, async (pipeline, t) => {
  const open = await pipeline.attachGate(t);
  await pipeline.send(1, 2, 3);
  let isIdle = false;
  const idle = broker.idle().then(() => (isIdle = true));
  assert.deepEqual(
    [await readValues(pipeline.station), (await pipeline.steps())[0].lag, isIdle],
    [[], 3, false],
  );
  open();
  await idle;
  assert.deepEqual(await readValues(pipeline.station), [1, 2, 3]);
});

testOnBoth(
  broker,
  'a function applies to what is produced between its attach and its detach',
  {},
  async (pipeline, t) => {
    const { attach, detach, send, run, steps } = pipeline;
    await send(1);
    const open = await pipeline.attachGate(t);
    await send(2);
    await attach('double');
    await send(3);
    await detach('double');
    await send(4);
    await attach('double');
    await send(5);
    await Promise.all([detach('double'), detach('gate')]);
    await send(6);
    open();
    assert.deepEqual(await run(7), [1, 2, 6, 4, 10, 6, 7]);
    assert.deepEqual(await steps(), []);
    assert.deepEqual((await run(8)).slice(7), [8]);
  },
);

testOnBoth(
  broker,
  'a replacement keeps its place in the chain, and takes over the backlog',
  {},
  async (pipeline, t) => {
    const { attach, send, output } = pipeline;
    const open = await pipeline.attachGate(t);
    await attach('add', { inputs: { amount: 10 } });
    await attach('double');
    await send(...range(1, 20));
    await attach('add', { inputs: { amount: 100 } });
    open();
    const values = await output();
    // The calls that were already running may finish with the former function.
    assert.deepEqual(
      values.map((value) => value / 2 - (value > 200 ? 100 : 10)),
      range(1, 20),
    );
    assert.equal(values.at(-1), 240);
  },
);

for (const retentionType of ['messages', 'bytes']) {
  testOnBoth(
    broker,
    `retention by ${retentionType} spares the inputs`,
    { retentionType, retentionValue: 1 },
    async (pipeline, t) => {
      const open = await pipeline.attachGate(t);
      await pipeline.send(...range(1, 20));
      await pipeline.station.compact();
      open();
      await broker.idle();
      assert.equal((await pipeline.steps())[0].processed, 20);
    },
  );
}

testOnBoth(broker, 'processed inputs are deleted', {}, async ({ attach, run, station }) => {
  await attach('constant', {
    asJson: false,
    inputs: { result: { processedMessage: null, processedHeaders: null } },
  });
  await run(...range(1, 16).map(() => randomBytes(64 * KIB)));
  await station.compact();
  await until(async () => (await station.stats()).storedBytes < 64 * KIB);
});

testOnBoth(broker, 'waiting inputs count towards maxBacklog', capped('reject'), async (pipeline, t) => {
  const open = await pipeline.attachGate(t);
  await pipeline.send(1, 2, 3);
  await assertRefused(pipeline.send(4), 'STATION_FULL').finally(open);
  assert.deepEqual(await pipeline.output(), [1, 2, 3]);
});

for (const [whenFull, kept] of [
  ['dropOldest', [3, 4, 5]],
  ['dropWrite', [1, 2, 3]],
  ['dropNewest', [1, 2, 5]],
] as const) {
  test(`${whenFull} holds the cap through a function`, async () => {
    const { attach, run, station } = await pipelineOn(broker, capped(whenFull));
    await attach('same');
    for (const value of range(1, 5)) await run(value);
    assert.deepEqual(await readValues(station), kept);
    await assertStats(station, { dropped: 2 });
  });
}

for (const cap of [capped('wait'), { storageType: 'memory', maxMemoryBytes: 64 * KIB }]) {
  test(`producers wait for room and nothing is lost, with ${JSON.stringify(cap)}`, async () => {
    const { attach, producer, stationName } = await pipelineOn(broker, cap);
    await attach('same', { asJson: false });
    const consumer = await broker.consumer({ stationName, consumerName: 'reader' });
    const messages = [];
    await consumer.consume((message) => void messages.push(message));
    await Promise.all(
      range(1, 60).map((value) => producer.produce({ message: String(value).padEnd(4 * KIB) })),
    );
    await broker.idle();
    assert.deepEqual(valuesOf(messages), range(1, 60));
  });
}

test('purge() and destroy() take the waiting inputs with them', async (t) => {
  const [purged, destroyed] = [await pipelineOn(broker), await pipelineOn(broker)];
  const gates = [await purged.attachGate(t), await destroyed.attachGate(t)];
  await Promise.all([purged.send(1, 2, 3), destroyed.send(1, 2, 3)]);
  await Promise.all([purged.station.purge(), destroyed.station.destroy()]);
  for (const open of gates) open();
  assert.deepEqual(await purged.run(4), [4]);
  const successor = await pipelineOn(broker, { name: destroyed.stationName });
  assert.deepEqual([await successor.run(5), await successor.steps()], [[5], []]);
});
