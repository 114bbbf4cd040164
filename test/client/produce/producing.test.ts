import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertRefused,
  assertStats,
  batchOf,
  openStation,
  padded,
  range,
  readValues,
  storedAt,
  testOnBoth,
  valuesOf,
} from '../../stores/local/station/helpers.js';
import { openBroker } from '../../helpers/broker.js';

testOnBoth(
  'guarantee 2: a confirmed message has the next sequence, and can be read at once',
  {},
  async ({ station, producer }) => {
    for (const message of range(1, 20)) {
      assert.deepEqual(await producer.produce({ message }), storedAt(message));
      assert.deepEqual(await readValues(station, { from: message }), [message]);
    }
  },
);

testOnBoth(
  "one producer's calls keep their order, however they are made",
  {},
  async ({ station, producer }) => {
    const ways = [
      (message) => producer.produce({ message }),
      (message) => producer.produce({ message, asyncProduce: true }),
      (message) => producer.produceBatch([{ message }]),
      (message) => producer.produce({ message, ackWaitSec: Infinity, headers: { a: 'b' } }),
      (message) => producer.produce({ message, msgId: `id-${message}`, delayMs: 0 }),
      (message) => producer.produce({ message: padded(message, 20_000), asyncProduce: true }),
    ];
    await Promise.all(range(1, 3000).map((message) => ways[message % ways.length](message)));
    await producer.flush();
    assert.deepEqual(await readValues(station), range(1, 3000));
  },
);

testOnBoth('flush waits for everything that was queued', {}, async ({ station, producer }) => {
  await producer.flush();
  for (const message of range(1, 50_000))
    assert.equal(await producer.produce({ message, asyncProduce: true }), undefined);
  await producer.flush();
  await assertStats(station, { messages: 50_000 });
  assert.deepEqual(await readValues(station), range(1, 50_000));
});

test('a queued message is delivered without a flush', async (t) => {
  const { producer, join } = await openStation(t);
  const consumer = await join('billing', { batchMaxTimeToWaitMs: Infinity });
  await producer.produce({ message: 1, asyncProduce: true });
  assert.deepEqual(valuesOf(await consumer.fetch()), [1]);
});

testOnBoth('a batch of many frames resolves to its results in order', {}, async ({ station, producer }) => {
  assert.deepEqual(await producer.produceBatch([]), []);
  const results = await producer.produceBatch(batchOf(range(1, 20_000).map((number) => padded(number, 300))));
  assert.deepEqual(
    results,
    range(1, 20_000).map((sequence) => storedAt(sequence)),
  );
  assert.deepEqual(await readValues(station), range(1, 20_000));
});

test('a batch with one invalid message stores none, and names its index', async (t) => {
  const { station, producer } = await openStation(t, { maxMessageBytes: 4 });
  for (const [invalid, code] of [
    [{ message: 'too long' }, 'MESSAGE_TOO_LARGE'],
    [{}, 'INVALID_MESSAGE'],
    [{ message: 1, producerPartitionNumber: 2 }, 'INVALID_OPTION'],
    [null, 'INVALID_OPTION'],
  ])
    await assertRefused(producer.produceBatch([...batchOf([1, 2]), invalid]), code, /index 2/);
  await assertRefused(producer.produceBatch({ message: 1 }), 'INVALID_OPTION', /an array/);
  await producer.flush();
  await assertStats(station, { messages: 0 });
});

for (const method of ['stop', 'destroy']) {
  test(`${method} flushes, and ends only that producer`, async (t) => {
    const { broker, station, producer } = await openStation(t);
    void producer.produce({ message: 1, asyncProduce: true });
    await producer[method]();
    assert.deepEqual(await readValues(station), [1]);
    await assertRefused(producer.produce({ message: 2 }), 'CLOSED', /^The producer is stopped/);
    await assertRefused(producer.produceBatch([{ message: 2 }]), 'CLOSED', /^The producer is stopped/);
    await producer[method]();
    assert.deepEqual(await broker.produce({ stationName: 'orders', message: 2 }), storedAt(2));
  });
}

test("each listed station gets the message once, and the result is the first one's", async (t) => {
  const { broker, station, producer } = await openStation(t);
  const audit = await broker.station({ name: 'audit', storageType: 'memory' });
  await producer.produce({ message: 0 });
  const both = await broker.producer({ stationName: ['orders', 'audit', 'Orders'] });
  assert.deepEqual(await both.produce({ message: 1 }), storedAt(2));
  assert.deepEqual(await both.produceBatch(batchOf([2, 3])), [storedAt(3), storedAt(4)]);
  await both.produce({ message: 4, asyncProduce: true });
  await both.flush();
  assert.deepEqual(await readValues(station), range(0, 4));
  assert.deepEqual(await readValues(audit), range(1, 4));
});

test('a message that one listed station cannot take is stored in none, or says that it may be', async (t) => {
  const { broker, station } = await openStation(t);
  await broker.station({ name: 'tight', maxMessageBytes: 1, maxBacklog: 1, whenFull: 'reject' });
  const both = await broker.producer({ stationName: ['orders', 'tight'] });
  await assertRefused(both.produce({ message: 10 }), 'MESSAGE_TOO_LARGE', /"tight"/);
  await both.produce({ message: 1 });
  const error = await assertRefused(both.produce({ message: 2 }), 'STATION_FULL', /"tight"/);
  assert.equal(error.mayBeStored, true);
  assert.deepEqual(await readValues(station), [1, 2]);
});

test('the produce shortcut keeps its order while it creates the station', async (t) => {
  const { broker } = await openBroker(t);
  const spellings = ['orders', 'Orders', ['orders']];
  const results = await Promise.all(
    range(1, 30).map((message) =>
      broker.produce({ stationName: spellings[message % 3], producerName: 'p', message }),
    ),
  );
  assert.deepEqual(
    results,
    range(1, 30).map((sequence) => storedAt(sequence)),
  );
});

test('the fetch shortcut goes on from where it was', async (t) => {
  const { broker, producer } = await openStation(t);
  await producer.produceBatch(batchOf(range(1, 5)));
  const fetch = async (options) =>
    valuesOf(await broker.fetchMessages({ stationName: 'orders', consumerName: 'billing', ...options }));
  assert.deepEqual(await fetch({ batchSize: 2 }), [1, 2]);
  assert.deepEqual(await fetch({}), [3, 4, 5]);
  assert.deepEqual(await fetch({ batchMaxTimeToWaitMs: 10 }), []);
});

test('idle waits for a message that nobody awaited', async (t) => {
  const { broker, join } = await openStation(t);
  const seen = [];
  await (await join()).consume((message) => void seen.push(message));
  void broker.produce({ stationName: 'orders', message: 1, asyncProduce: true });
  await broker.idle();
  assert.deepEqual(valuesOf(seen), [1]);
});

test('a loop of awaited asyncProduce calls lets timers run, and shares frames', async (t) => {
  const { station, producer } = await openStation(t);
  let ticks = 0;
  const timer = setInterval(() => ticks++, 1);
  t.after(() => clearInterval(timer));
  let count = 0;
  for (; (ticks < 5 || count < 20_000) && count < 20_000_000; count++)
    await producer.produce({ message: 'x', asyncProduce: true });
  assert.ok(ticks >= 5, `${ticks} ticks`);
  await producer.flush();
  const { messages, storedBytes } = await station.stats();
  assert.equal(messages, count);
  assert.ok(storedBytes < 20 * count, `${storedBytes} bytes for ${count} messages`);
});
