import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RELEASED, RingLayout } from '../../engine/ring/layout.js';
import { openBroker } from '../helpers/broker.js';
import { smallRing } from './small-ring.js';

for (const origin of [0, 2 ** 31 - 2048, 2 ** 32 - 2048]) {
  test(`guarantee 6: a reader is lapped by the reservation that may overwrite its record, and no sooner (from ${origin})`, () => {
    const { producer, reader, pass } = smallRing(origin);
    const position = pass(1024, 1);
    for (const fill of [2, 3, 4]) pass(1024, fill);
    assert.deepEqual(reader.copy(position, 1024), Buffer.alloc(1024, 1));
    producer.reserve(8);
    assert.equal(reader.copy(position, 1024), undefined);
  });
}

test('guarantee 11: a reader that is 2^32 bytes behind is lapped', () => {
  const { memory, reader, pass } = smallRing();
  const position = pass(1024, 1);
  new RingLayout(memory).longs[RELEASED] += 2n ** 32n;
  assert.equal(reader.copy(position, 1024), undefined);
});

test('guarantee 7: a copy outlives its record', () => {
  const { reader, pass } = smallRing();
  const copy = reader.copy(pass(2048, 1), 2048);
  pass(2048, 2);
  pass(2048, 3);
  assert.deepEqual(copy, Buffer.alloc(2048, 1));
});

test('records that adjoin across the end of the ring are copied whole, or left to the segments', () => {
  const { reader, pass } = smallRing(3072);
  const position = pass(1024, 1);
  assert.equal(pass(1024, 2), position + 1024);
  const both = Buffer.concat([Buffer.alloc(1024, 1), Buffer.alloc(1024, 2)]);
  assert.deepEqual(reader.copy(position, 2048) ?? both, both);
});

for (const storageType of ['disk', 'memory']) {
  test(`guarantee 6: a lapped reader continues from the segments (${storageType})`, async (t) => {
    const { broker } = await openBroker(t);
    await broker.station({ name: 'events', storageType });
    const producer = await broker.producer({ stationName: 'events' });
    const payloads = Array.from({ length: 200 }, (_, number) => Buffer.alloc(80_000, number));
    await producer.produceBatch(payloads.map((message) => ({ message })));

    const received = [];
    const consumer = await broker.consumer({ stationName: 'events', consumerName: 'late' });
    await consumer.consume((message) => void received.push(message.getData()));
    await Promise.race([consumer.idle(), consumer.done]);
    assert.equal(received.length, payloads.length);
    assert.ok(received.every((data, number) => data.equals(payloads[number])));
  });
}
