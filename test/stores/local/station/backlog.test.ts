import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../../../helpers/until.js';
import {
  assertRefused,
  assertStats,
  batchOf,
  capped,
  drain,
  KIB,
  MIB,
  openStation,
  padded,
  range,
  readValues,
  settle,
  storedAt,
  take,
  testOnBoth,
  valuesOf,
} from './helpers.js';

testOnBoth(
  'reject refuses until the slowest group has made room',
  capped('reject'),
  async ({ station, producer, join }) => {
    const [fast, slow] = await Promise.all([join('fast'), join('slow')]);
    await producer.produceBatch(batchOf([1, 2, 3]));
    await drain(fast);
    const messages = await take(slow, 3);
    const error = await assertRefused(
      producer.produce({ message: 4 }),
      'STATION_FULL',
      /"orders".*maxBacklog: 3/,
    );
    assert.equal(error.mayBeStored, false);
    messages[1].ack();
    await until(async () => (await station.stats()).groups[1].lag === 2);
    assert.deepEqual(await producer.produce({ message: 4 }), storedAt(4));
    await assertStats(station, { messages: 4, dropped: 0 });
  },
);

test('a batch that is rejected part of the way says that some may be stored', async (t) => {
  const { station, producer } = await openStation(t, capped('reject'));
  const error = await assertRefused(producer.produceBatch(batchOf(range(1, 5))), 'STATION_FULL');
  assert.equal(error.mayBeStored, true);
  assert.deepEqual(await readValues(station), [1, 2, 3]);
});

for (const [call, report] of Object.entries({
  flush: ({ producer }) => producer.flush(),
  produce: ({ producer }) => producer.produce({ message: 3 }),
  close: ({ broker }) => broker.close(),
})) {
  test(`a failed asyncProduce rejects the next ${call}, once`, async (t) => {
    const opened = await openStation(t, capped('reject', 1));
    for (const message of [1, 2]) await opened.producer.produce({ message, asyncProduce: true });
    await until(() => opened.warnings.length > 0);
    await assertRefused(report(opened), 'STATION_FULL', /earlier asyncProduce/);
    await opened.broker.close();
  });
}

testOnBoth(
  'wait passes everything through in order, and never exceeds the cap',
  capped('wait', 10),
  async ({ station, producer, join }) => {
    const consumer = await join();
    const sent = producer.produceBatch(batchOf(range(1, 300), { ackWaitSec: Infinity }));
    const received = [];
    while (received.length < 300) {
      received.push(...(await settle(consumer, 5)));
      assert.ok((await station.stats()).groups[0].lag <= 10);
    }
    assert.deepEqual(
      await sent,
      range(1, 300).map((sequence) => storedAt(sequence)),
    );
    assert.deepEqual(valuesOf(received), range(1, 300));
  },
);

for (const [what, makeRoom] of Object.entries({
  'a higher cap': ({ station }) => station.update({ maxBacklog: 2 }),
  'a purge': ({ station }) => station.purge(),
  expiry: ({ station }) => station.update({ retentionValue: 0.2 }),
  'a group that starts at the end': ({ join }) => join('late', { lastMessages: 0 }),
  close: ({ broker }) => broker.close(),
})) {
  test(`a waiting message is stored after ${what}`, async (t) => {
    const opened = await openStation(t, capped('wait', 1));
    await opened.producer.produce({ message: 1 });
    const waiting = opened.producer.produce({ message: 2 });
    await assertStats(opened.station, { messages: 1 });
    await makeRoom(opened);
    assert.deepEqual(await waiting, storedAt(2));
  });
}

test('destroy rejects a waiting message', async (t) => {
  const { station, producer } = await openStation(t, capped('wait', 1));
  await producer.produce({ message: 1 });
  const refused = assertRefused(producer.produce({ message: 2 }), 'STATION_DESTROYED');
  await station.destroy();
  assert.equal((await refused).mayBeStored, false);
});

testOnBoth(
  'ackWaitSec ends the wait, and mayBeStored tells the truth',
  capped('wait', 1),
  async ({ broker, station, producer }) => {
    await producer.produce({ message: 0 });
    const errors = [];
    for (const message of [1, 2, 3])
      errors.push(
        await assertRefused(producer.produce({ message, ackWaitSec: 0.03 }), 'PRODUCE_TIMEOUT', /"orders"/),
      );
    await station.update({ maxBacklog: Infinity });
    await producer.produce({ message: 4 });
    await broker.idle();
    assert.deepEqual(
      (await readValues(station)).filter((value) => !errors[value - 1]?.mayBeStored),
      [0, 4],
    );
  },
);

test('a short ackWaitSec holds behind a message that waits without end', async (t) => {
  const { station, producer } = await openStation(t, capped('wait', 1));
  await producer.produce({ message: 1 });
  const patient = producer.produce({ message: 2, ackWaitSec: Infinity });
  await assertRefused(producer.produce({ message: 3, ackWaitSec: 0.03 }), 'PRODUCE_TIMEOUT');
  await station.purge();
  assert.deepEqual(await patient, storedAt(2));
});

test('guarantee 6: a full station holds up no other', async (t) => {
  const { broker, producer } = await openStation(t, capped('wait', 1));
  for (const message of range(1, 3)) await producer.produce({ message, asyncProduce: true });
  assert.deepEqual(await broker.produce({ stationName: 'other', message: 1 }), storedAt(1));
});

test('fault: Producing faster than the disk, awaited or not: awaited asyncProduce stops taking messages while the station is full', async (t) => {
  const { station, producer } = await openStation(t, capped('wait', 1));
  let count = 0;
  const flood = async () => {
    while (count < 10_000)
      await producer.produce({ message: padded(++count, 10 * KIB), asyncProduce: true, ackWaitSec: 0.2 });
  };
  const error = await assertRefused(flood(), 'PRODUCE_TIMEOUT');
  assert.equal(error.mayBeStored, true);
  assert.ok(count * 10 * KIB < 16 * MIB, `${count} messages were taken`);
  await station.update({ maxBacklog: Infinity });
  await producer.flush();
  assert.deepEqual(await readValues(station), range(1, count));
});

test('fault: Producing faster than the disk, awaited or not: calls that nobody awaits are refused once too much is queued', async (t) => {
  const { station, producer } = await openStation(t, { ...capped('wait', 1), storageType: 'memory' });
  const message = Buffer.alloc(MIB);
  const calls = range(1, 200).map(() => producer.produce({ message, ackWaitSec: Infinity }));
  const outcomes = Promise.allSettled(calls);
  await assertRefused(calls.at(-1), 'QUEUE_FULL', /Await produce/);
  await station.destroy();
  await outcomes;
});
