import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sorted } from '../../../helpers/lists.js';
import {
  assertRefused,
  assertStats,
  batchOf,
  drain,
  KIB,
  MIB,
  MONTH_MS,
  openStation,
  padded,
  range,
  readValues,
  storedAt,
  valuesOf,
} from './helpers.js';

/** Ten of these fit in the cap, and eleven do not. */
const large = (number) => padded(number, 100 * KIB);
const openCapped = (t, whenFull, more = {}) =>
  openStation(t, { storageType: 'memory', maxMemoryBytes: MIB, whenFull, ...more });

for (const [whenFull, kept] of [
  ['dropOldest', range(91, 100)],
  ['dropNewest', [...range(1, 9), 100]],
  ['dropWrite', range(1, 10)],
] as const) {
  for (const isBatch of [false, true]) {
    test(`${whenFull} holds a memory station at its cap (${isBatch ? 'a batch' : 'one by one'})`, async (t) => {
      const { station, producer, join } = await openCapped(t, whenFull);
      const messages = batchOf(range(1, 100).map(large));
      if (isBatch) await producer.produceBatch(messages);
      else for (const options of messages) await producer.produce(options);
      assert.deepEqual(await readValues(station), kept);
      await assertStats(station, { messages: 10, dropped: 90 });
      const { storedBytes } = await station.stats();
      assert.ok(storedBytes < 1.5 * MIB, `${storedBytes} bytes`);
      assert.deepEqual(valuesOf(await drain(await join())), kept);
    });
  }
}

test('dropNewest drops as many small messages as a large one needs', async (t) => {
  const { station, producer } = await openCapped(t, 'dropNewest');
  for (const number of range(1, 10)) await producer.produce({ message: large(number) });
  await producer.produce({ message: padded(11, 500 * KIB) });
  assert.deepEqual(await readValues(station), [...range(1, 5), 11]);
});

test('with no group, nothing makes room', async (t) => {
  const { producer } = await openCapped(t, 'reject');
  await producer.produceBatch(batchOf(range(1, 10).map(large)));
  await assertRefused(producer.produce({ message: large(11) }), 'STATION_FULL', /maxMemoryBytes: 1048576/);
});

for (const whenFull of ['wait', 'reject', 'dropOldest', 'dropNewest', 'dropWrite']) {
  test(`settled messages make room before ${whenFull} applies`, async (t) => {
    const { station, producer, join, warnings } = await openCapped(t, whenFull);
    const consumer = await join();
    for (const first of [1, 9, 17, 25]) {
      await producer.produceBatch(batchOf(range(first, first + 7).map(large)));
      assert.deepEqual(valuesOf(await drain(consumer)), range(first, first + 7));
    }
    await assertStats(station, { dropped: 0 });
    assert.deepEqual(warnings, []);
  });
}

for (const [maxMemoryBytes, partitionsNumber] of [
  [4 * KIB, 1],
  [MIB, 4],
]) {
  test(`wait streams far more than a cap of ${maxMemoryBytes} over ${partitionsNumber} partitions`, async (t) => {
    const { broker, station, producer, join } = await openCapped(t, 'wait', {
      maxMemoryBytes,
      partitionsNumber,
    });
    const seen = [];
    await (await join()).consume((message) => void seen.push(message.getDataAsJson()));
    for (const number of range(1, 2000))
      await producer.produce({ message: padded(number, maxMemoryBytes / 64), asyncProduce: true });
    await broker.idle();
    assert.deepEqual(sorted(seen), range(1, 2000));
    assert.ok((await station.stats()).bytes <= maxMemoryBytes);
  });
}

test('a message as large as the cap fits an empty station, and a larger one is refused at once', async (t) => {
  const { producer } = await openCapped(t, 'wait');
  await assertRefused(
    producer.produce({ message: Buffer.alloc(MIB + 1) }),
    'MESSAGE_TOO_LARGE',
    /maxMemoryBytes/,
  );
  assert.deepEqual(await producer.produce({ message: Buffer.alloc(MIB) }), storedAt(1));
});

test('delayed messages count towards the cap', async (t) => {
  const { producer } = await openCapped(t, 'reject');
  await producer.produceBatch(batchOf(range(1, 10).map(large), { delayMs: MONTH_MS }));
  for (const delayMs of [0, MONTH_MS])
    await assertRefused(producer.produce({ message: large(11), delayMs }), 'STATION_FULL');
});

test('maxMemoryBytes does not cap a disk station', async (t) => {
  const { producer } = await openCapped(t, 'reject', { storageType: 'disk' });
  assert.deepEqual(await producer.produce({ message: Buffer.alloc(2 * MIB) }), storedAt(1));
});
