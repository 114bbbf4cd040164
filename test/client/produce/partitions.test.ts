import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  batchOf,
  drain,
  openStation,
  range,
  readAll,
  readValues,
  storedAt,
  testOnBoth,
  valuesOf,
} from '../../stores/local/station/helpers.js';

test('a key picks its partition by murmur3 with seed 31', async (t) => {
  const { broker } = await openStation(t);
  for (const partitionsNumber of [2, 3, 7, 11, 16]) {
    const { name } = await broker.station({
      name: `of-${partitionsNumber}`,
      partitionsNumber,
      storageType: 'memory',
    });
    const { partition } = await broker.produce({ stationName: name, message: 1, producerPartitionKey: 'a' });
    assert.equal(partition, (3_387_765_255 % partitionsNumber) + 1);
  }
});

testOnBoth('each partition has its own sequence', { partitionsNumber: 3 }, async ({ station, producer }) => {
  const results = await producer.produceBatch(
    [3, 1, 3, 3, 1].map((producerPartitionNumber, message) => ({ message, producerPartitionNumber })),
  );
  assert.deepEqual(results, [storedAt(1, 3), storedAt(1, 1), storedAt(2, 3), storedAt(3, 3), storedAt(2, 1)]);
  const stored = await Promise.all(range(1, 3).map((partition) => readValues(station, { partition })));
  assert.deepEqual(stored, [[1, 4], [], [0, 2, 3]]);
});

testOnBoth(
  'messages without a key are spread evenly',
  { partitionsNumber: 4 },
  async ({ station, producer }) => {
    for (const message of range(1, 8)) await producer.produce({ message });
    await producer.produceBatch(batchOf(range(1, 392)));
    assert.deepEqual(
      (await station.stats()).partitions.map(({ messages }) => messages),
      [100, 100, 100, 100],
    );
  },
);

testOnBoth(
  "a key's messages stay together and in order, and carry the key",
  { partitionsNumber: 4 },
  async ({ station, producer, join }) => {
    const keys = ['a', 'ключ', '🙂', 'k'.repeat(1024), 'customer-17'];
    const results = await producer.produceBatch(
      range(0, 99).map((message) => ({ message, producerPartitionKey: keys[message % 5] })),
    );
    for (const [index, key] of keys.entries()) {
      const stored = await readAll(station, { partition: results[index].partition });
      const consumed = await drain(await join(`group-${index}`, { consumerPartitionKey: key }));
      assert.deepEqual(valuesOf(consumed), valuesOf(stored));
      assert.deepEqual(
        valuesOf(stored.filter((message) => message.getKey() === key)),
        range(0, 19).map((round) => 5 * round + index),
      );
    }
  },
);
