import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sorted } from '../../../helpers/lists.js';
import { until } from '../../../helpers/until.js';
import {
  assertStats,
  batchOf,
  capped,
  drain,
  openStation,
  range,
  readValues,
  storedAt,
  testOnBoth,
  valuesOf,
} from './helpers.js';

const WAYS = {
  'one by one': async (producer, values) => {
    for (const message of values) await producer.produce({ message });
  },
  'in a batch': (producer, values) => producer.produceBatch(batchOf(values)),
};

for (const [whenFull, kept] of [
  ['dropOldest', [8, 9, 10]],
  ['dropNewest', [1, 2, 10]],
  ['dropWrite', [1, 2, 3]],
] as const) {
  for (const [way, send] of Object.entries(WAYS)) {
    testOnBoth(
      `${whenFull} keeps ${kept.join()} of ten sent ${way}`,
      capped(whenFull),
      async ({ station, producer, join }) => {
        const consumer = await join();
        await send(producer, range(1, 10));
        assert.deepEqual(await readValues(station), kept);
        await assertStats(station, { messages: 3, bytes: kept.join('').length, dropped: 7 });
        assert.deepEqual(valuesOf(await drain(consumer)), kept);
        await send(producer, [11, 12, 13]);
        assert.deepEqual(valuesOf(await drain(consumer)), [11, 12, 13]);
      },
    );
  }

  test(`the drops of ${whenFull} survive compression and a restart`, async (t) => {
    const { station, producer, restart } = await openStation(t, capped(whenFull));
    await WAYS['one by one'](producer, range(1, 10));
    await station.compact();
    const after = await restart();
    await assertStats(after.station, { messages: 3, dropped: 7 });
    assert.deepEqual(valuesOf(await drain(await after.join())), kept);
  });
}

test('a dropped message resolves with sequence 0', async (t) => {
  const { producer } = await openStation(t, capped('dropWrite', 1));
  assert.deepEqual(await producer.produceBatch(batchOf([1, 2])), [storedAt(1), storedAt(0)]);
});

for (const [whenFull, kept] of [
  ['dropOldest', [2, 3, 4]],
  ['dropNewest', [1, 2, 4]],
] as const) {
  test(`${whenFull} picks its message from the whole station, not from one partition`, async (t) => {
    const { broker, producer, join } = await openStation(t, { ...capped(whenFull), partitionsNumber: 3 });
    for (const [index, producerPartitionNumber] of [1, 2, 2, 3].entries()) {
      await producer.produce({ message: index + 1, producerPartitionNumber });
      const storedMs = Date.now();
      await until(() => Date.now() > storedMs);
    }
    await broker.idle();
    assert.deepEqual(sorted(valuesOf(await drain(await join()))), kept);
  });
}
