import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../../../helpers/until.js';
import {
  assertRefused,
  assertStats,
  MONTH_MS,
  openStation,
  range,
  readValues,
  storedAt,
  testOnBoth,
} from './helpers.js';

const duplicateOf = (sequence, partition = 1) => ({ partition, sequence, duplicate: true });
const withIds = (ids) => ids.map((msgId, index) => ({ message: index + 1, msgId }));

testOnBoth(
  "a repeated msgId gets the original's result, in a batch too",
  {},
  async ({ station, producer }) => {
    await producer.produce({ message: 0, msgId: 'a' });
    assert.deepEqual(await producer.produceBatch(withIds(['b', 'a', undefined, 'b', 'A', undefined, 'é'])), [
      storedAt(2),
      duplicateOf(1),
      storedAt(3),
      duplicateOf(2),
      storedAt(4),
      storedAt(5),
      storedAt(6),
    ]);
    assert.deepEqual(await readValues(station), [0, 1, 3, 5, 6, 7]);
  },
);

testOnBoth(
  'a msgId counts across partitions, and not across stations',
  { partitionsNumber: 2 },
  async ({ broker, producer }) => {
    await producer.produce({ message: 1, msgId: 'a', producerPartitionNumber: 2 });
    assert.deepEqual(
      await producer.produce({ message: 2, msgId: 'a', producerPartitionNumber: 1 }),
      duplicateOf(1, 2),
    );
    assert.deepEqual(await broker.produce({ stationName: 'other', message: 3, msgId: 'a' }), storedAt(1));
  },
);

testOnBoth('of 50,000 ids sent twice, each is stored once', {}, async ({ station, producer }) => {
  const messages = withIds(range(1, 50_000).map(String));
  const [, again] = await Promise.all([producer.produceBatch(messages), producer.produceBatch(messages)]);
  assert.deepEqual(
    again,
    range(1, 50_000).map((sequence) => duplicateOf(sequence)),
  );
  await assertStats(station, { messages: 50_000 });
});

for (const [what, options, act] of [
  ['a restart', {}, () => {}],
  ['compression and a restart', {}, (station) => station.compact()],
  ['a purge and a restart', {}, (station) => station.purge()],
  [
    'retention and a restart',
    { retentionType: 'messages', retentionValue: 1 },
    (station) => station.compact(),
  ],
  ['a restart, in a window without end', { idempotencyWindowMs: Infinity }, (station) => station.purge()],
] as const) {
  test(`ids are remembered through ${what}`, async (t) => {
    const { station, producer, restart } = await openStation(t, { partitionsNumber: 2, ...options });
    const messages = withIds(range(1, 6).map(String));
    const expected = (await producer.produceBatch(messages)).map((result) => ({
      ...result,
      duplicate: true,
    }));
    await station.compact();
    await producer.produceBatch(withIds([undefined, undefined]));
    await act(station);
    assert.deepEqual(await producer.produceBatch(messages), expected);
    assert.deepEqual(await (await restart()).producer.produceBatch(messages), expected);
  });
}

testOnBoth(
  'an id is new again after the window, which duplicates do not prolong',
  { idempotencyWindowMs: 100 },
  async ({ station, producer }) => {
    const startMs = performance.now();
    await producer.produce({ message: 1, msgId: 'a' });
    await until(async () => !(await producer.produce({ message: 2, msgId: 'a' })).duplicate);
    assert.ok(performance.now() - startMs >= 99);
    assert.deepEqual(await readValues(station), [1, 2]);
  },
);

test('a window of 0 stores every message', async (t) => {
  const { producer } = await openStation(t, { idempotencyWindowMs: 0, maxIdempotencyKeys: 1 });
  assert.deepEqual(await producer.produceBatch(withIds(['a', 'a', 'b'])), [
    storedAt(1),
    storedAt(2),
    storedAt(3),
  ]);
});

testOnBoth(
  'beyond maxIdempotencyKeys only new ids are refused',
  { maxIdempotencyKeys: 2 },
  async ({ station, producer }) => {
    await producer.produceBatch(withIds(['a', 'b']));
    const [refused, ...others] = withIds(['c', 'a', undefined]).map((options) => producer.produce(options));
    const outcomes = Promise.allSettled(others);
    const error = await assertRefused(refused, 'TOO_MANY_IDS', /2 message ids.*maxIdempotencyKeys/);
    assert.equal(error.mayBeStored, false);
    assert.deepEqual(
      (await outcomes).map(({ value, reason }) => value ?? reason.code),
      [duplicateOf(1), storedAt(3)],
    );
    await station.update({ maxIdempotencyKeys: 3 });
    assert.deepEqual(await producer.produce({ message: 1, msgId: 'c' }), storedAt(4));
  },
);

for (const whenFull of ['wait', 'reject', 'dropOldest', 'dropNewest', 'dropWrite']) {
  test(`a duplicate needs no room in a full station (${whenFull})`, async (t) => {
    const { station, producer } = await openStation(t, { maxBacklog: 2, whenFull });
    await producer.produceBatch(withIds(['a', 'b']));
    assert.deepEqual(await producer.produceBatch(withIds(['a', 'b'])), [duplicateOf(1), duplicateOf(2)]);
    await assertStats(station, { messages: 2, dropped: 0 });
  });
}

for (const whenFull of ['reject', 'dropWrite']) {
  test(`a duplicate is recognised behind a message that found no room (${whenFull})`, async (t) => {
    const { producer } = await openStation(t, { maxBacklog: 1, whenFull });
    await producer.produce({ message: 0, msgId: 'a' });
    const outcomes = await Promise.allSettled(
      withIds(['b', 'c', 'a']).map((options) => producer.produce(options)),
    );
    assert.deepEqual(outcomes[2], { status: 'fulfilled', value: duplicateOf(1) });
  });
}

test('the id of a refused message is not remembered', async (t) => {
  const { station, producer } = await openStation(t, { maxBacklog: 1, whenFull: 'reject' });
  await producer.produce({ message: 1 });
  await assertRefused(producer.produce({ message: 2, msgId: 'a' }), 'STATION_FULL');
  await station.purge();
  assert.deepEqual(await producer.produce({ message: 2, msgId: 'a' }), storedAt(2));
});

test('a delayed message is deduplicated while it waits, across a restart', async (t) => {
  const { producer, restart } = await openStation(t);
  const options = { message: 1, msgId: 'a', delayMs: MONTH_MS };
  assert.deepEqual(await producer.produceBatch([options, options]), [storedAt(0), duplicateOf(0)]);
  const after = await restart();
  assert.deepEqual(await after.producer.produce({ message: 1, msgId: 'a' }), duplicateOf(0));
  await assertStats(after.station, { messages: 0, delayed: 1 });
});
