import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { bytesIn } from '../../../helpers/contents.js';
import { until } from '../../../helpers/until.js';
import {
  assertStats,
  batchOf,
  drain,
  KIB,
  MIB,
  openStation,
  padded,
  range,
  readValues,
  storedAt,
  testOnBoth,
  valuesOf,
} from './helpers.js';

const lastOf = (retentionValue) => ({ retentionType: 'messages', retentionValue });

for (const [options, first] of [
  [lastOf(7), 94],
  [{ retentionType: 'bytes', retentionValue: 700 }, 94],
  [{ retentionType: 'bytes', retentionValue: 699 }, 95],
  [{ retentionType: 'bytes', retentionValue: 99 }, 101],
] as const) {
  testOnBoth(
    `keeping ${options.retentionValue} ${options.retentionType} is exact for every reader`,
    options,
    async ({ station, producer, join }) => {
      const early = await join('early');
      for (const start of [1, 26, 51, 76]) {
        await producer.produceBatch(batchOf(range(start, start + 24).map((number) => padded(number, 100))));
        if (start < 60) await station.compact();
      }
      const kept = range(first, 100);
      assert.deepEqual(await readValues(station), kept);
      await assertStats(station, {
        messages: kept.length,
        bytes: 100 * kept.length,
        dropped: 0,
        groups: [
          { name: 'early', consumers: 1, lag: kept.length, inFlight: 0, retrying: 0, missed: first - 1 },
        ],
      });
      assert.deepEqual(valuesOf(await drain(early)), kept);
      assert.deepEqual(valuesOf(await drain(await join('late'))), kept);
    },
  );
}

testOnBoth(
  'a count applies to each partition',
  { ...lastOf(3), partitionsNumber: 2 },
  async ({ station, producer }) => {
    await producer.produceBatch(batchOf(range(1, 10), { producerPartitionNumber: 1 }));
    await producer.produceBatch(batchOf([1, 2], { producerPartitionNumber: 2 }));
    assert.deepEqual(await readValues(station, { partition: 1 }), [8, 9, 10]);
    assert.deepEqual(await readValues(station, { partition: 2 }), [1, 2]);
  },
);

testOnBoth(
  'a message expires at its age, for every reader',
  { retentionValue: 0.2 },
  async ({ station, producer, join }) => {
    const consumer = await join();
    const beforeMs = Date.now();
    await producer.produceBatch(batchOf([1, 2, 3]));
    const afterMs = Date.now();
    await until(async () => {
      const askedMs = Date.now();
      const { length } = await station.read();
      assert.ok(length === 0 ? Date.now() >= beforeMs + 200 : askedMs <= afterMs + 200);
      return length === 0;
    });
    await station.update({ retentionValue: Infinity });
    await producer.produce({ message: 4 });
    assert.deepEqual(valuesOf(await drain(consumer)), [4]);
    assert.equal((await station.stats()).groups[0].missed, 3);
  },
);

testOnBoth(
  'a waiting consumer is not given what expired unobserved',
  { retentionValue: 0.05 },
  async ({ producer, join }) => {
    const consumer = await join();
    await producer.produce({ message: 1 });
    const expiredMs = Date.now() + 51;
    await until(() => Date.now() > expiredMs);
    assert.deepEqual(await consumer.fetch({ batchMaxTimeToWaitMs: 20 }), []);
  },
);

test('what has expired stays gone when retention is widened, and after a restart', async (t) => {
  const { station, producer, join, restart } = await openStation(t);
  await join();
  await producer.produceBatch(batchOf(range(1, 10)));
  await station.update(lastOf(4));
  await station.update({ retentionType: 'message_age_sec' });
  assert.equal(station.options.retentionValue, 604_800);
  const after = await restart();
  assert.deepEqual(await readValues(after.station), range(7, 10));
  await assertStats(after.station, {
    groups: [{ name: 'billing', consumers: 0, lag: 4, inFlight: 0, retrying: 0, missed: 6 }],
  });
});

for (const [options, act] of [
  [{ retentionValue: 0.05 }, () => {}],
  [{ retentionType: 'ack_based' }, async ({ join }) => drain(await join())],
  [{ retentionValue: Infinity }, ({ station }) => station.purge()],
] as const) {
  test(`guarantee 3: files are deleted without being asked, under ${String(Object.values(options)[0])}, and sequences go on`, async (t) => {
    const opened = await openStation(t, options);
    await opened.producer.produceBatch(batchOf(range(1, 40).map(() => randomBytes(100 * KIB))));
    await act(opened);
    await until(async () => (await opened.station.stats()).storedBytes < KIB);
    await opened.broker.close();
    assert.ok(bytesIn(opened.dataDir) < MIB, `${bytesIn(opened.dataDir)} bytes`);
    assert.deepEqual(await (await opened.restart()).producer.produce({ message: 1 }), storedAt(41));
  });
}

testOnBoth(
  'dropped messages do not count towards the bytes that are kept',
  { retentionType: 'bytes', retentionValue: 300, maxBacklog: 3, whenFull: 'dropNewest' },
  async ({ station, producer }) => {
    await producer.produceBatch(batchOf([1, 2, 3].map((number) => padded(number, 100))));
    await producer.produce({ message: padded(4, 100) });
    assert.deepEqual(await readValues(station), [1, 2, 4]);
  },
);
