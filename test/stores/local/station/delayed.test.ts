import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../../../helpers/until.js';
import {
  assertStats,
  batchOf,
  MIB,
  MONTH_MS,
  openStation,
  padded,
  range,
  readValues,
  settle,
  storedAt,
  testOnBoth,
  valuesOf,
} from './helpers.js';

const untilStored = (station, count = 1) => until(async () => (await station.stats()).messages >= count);

testOnBoth(
  'a delayed message holds up nobody, and is counted apart',
  {},
  async ({ station, producer, join }) => {
    const consumer = await join();
    const results = await producer.produceBatch([{ message: 1, delayMs: MONTH_MS }, { message: 2 }]);
    assert.deepEqual(results, [storedAt(0), storedAt(1)]);
    assert.deepEqual(valuesOf(await consumer.fetch({ batchMaxTimeToWaitMs: Infinity })), [2]);
    await assertStats(station, {
      messages: 1,
      delayed: 1,
      groups: [{ name: 'billing', consumers: 1, lag: 1, inFlight: 1, retrying: 0, missed: 0 }],
    });
  },
);

testOnBoth(
  'a delayed message arrives whole, and not early',
  { partitionsNumber: 2 },
  async ({ producer, join }) => {
    const sentMs = Date.now();
    await producer.produce({
      message: padded(1, 5 * MIB),
      delayMs: 150,
      headers: { a: 'b' },
      producerPartitionKey: 'a',
    });
    const [message] = await settle(await join(), 1);
    assert.ok(Date.now() >= sentMs + 150);
    assert.deepEqual(
      [
        message.getData().length,
        { ...message.getHeaders() },
        message.getKey(),
        message.getPartition(),
        message.getSequenceNumber(),
        message.getDeliveryCount(),
      ],
      [5 * MIB, { a: 'b' }, 'a', 2, 1, 1],
    );
  },
);

testOnBoth(
  'delayed messages come in order of due time, and idle waits for them',
  {},
  async ({ broker, producer, join }) => {
    const seen = [];
    await (await join()).consume((message) => void seen.push(message));
    await producer.produceBatch([90, 30, 60, 30, 90, 1].map((delayMs, message) => ({ message, delayMs })));
    await broker.idle();
    assert.deepEqual(valuesOf(seen), [5, 1, 3, 2, 0, 4]);
  },
);

testOnBoth('40,000 messages with one delay keep their order', {}, async ({ station, producer }) => {
  for (const message of range(1, 40_000))
    await producer.produce({ message: padded(message, 150), delayMs: 50, asyncProduce: true });
  await producer.flush();
  await untilStored(station, 40_000);
  assert.deepEqual(await readValues(station), range(1, 40_000));
  await assertStats(station, { delayed: 0 });
});

test('a short delay does not wait for an earlier, longer one', async (t) => {
  const { producer, join } = await openStation(t);
  await producer.produce({ message: 1, delayMs: MONTH_MS });
  await producer.produce({ message: 2, delayMs: 1 });
  assert.deepEqual(valuesOf(await settle(await join(), 1)), [2]);
});

test('over restarts, each delayed message is released exactly once', async (t) => {
  let opened = await openStation(t);
  await opened.producer.produceBatch([
    { message: 0, delayMs: MONTH_MS },
    ...range(1, 60).map((message) => ({ message, delayMs: 10 * message })),
  ]);
  for (const released of [1, 30, 60]) {
    await untilStored(opened.station, released);
    opened = await opened.restart();
  }
  assert.deepEqual(await readValues(opened.station), range(1, 60));
  await assertStats(opened.station, { delayed: 1 });
});

test('a released message does not come back after its copy was deleted', async (t) => {
  const { station, producer, join, restart } = await openStation(t, { retentionType: 'ack_based' });
  await producer.produceBatch([
    { message: 1, delayMs: 1 },
    { message: 2, delayMs: MONTH_MS },
  ]);
  await settle(await join(), 1);
  await until(async () => (await station.stats()).messages === 0);
  await station.compact();
  await assertStats((await restart()).station, { messages: 0, delayed: 1 });
});

test('purge removes delayed messages for good', async (t) => {
  const { station, producer, restart } = await openStation(t);
  await producer.produceBatch(batchOf([1, 2], { delayMs: MONTH_MS, msgId: 'keeps-the-file' }));
  await station.purge();
  await producer.produce({ message: 3, delayMs: 1 });
  await untilStored(station);
  const after = await restart();
  await assertStats(after.station, { delayed: 0 });
  assert.deepEqual(await readValues(after.station), [3]);
});

testOnBoth("a delayed message's age counts from when it is due", {}, async ({ station, producer }) => {
  const sentMs = Date.now();
  await producer.produce({ message: 1, delayMs: 200 });
  await untilStored(station);
  assert.ok((await station.read())[0].getTimeSent() >= sentMs + 200);
});

testOnBoth(
  'retention leaves waiting messages alone',
  { retentionValue: 0.01 },
  async ({ station, producer }) => {
    await producer.produceBatch([{ message: 1, delayMs: MONTH_MS }, { message: 2 }]);
    await until(async () => (await station.stats()).messages === 0);
    await station.compact();
    await assertStats(station, { delayed: 1 });
  },
);

test('a delay beyond 32 bits does not wrap around', async (t) => {
  const { station, producer, restart } = await openStation(t);
  const delaysMs = [2 ** 31, 2 ** 32 + 1, Number.MAX_SAFE_INTEGER, Number.MAX_VALUE, 20];
  await producer.produceBatch(delaysMs.map((delayMs) => ({ message: delayMs, delayMs })));
  await untilStored(station);
  const after = await restart();
  assert.deepEqual(await readValues(after.station), [20]);
  await assertStats(after.station, { delayed: 4 });
});
