import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { test } from 'node:test';
import { bytesIn } from '../../../helpers/contents.js';
import { until } from '../../../helpers/until.js';
import {
  batchOf,
  drain,
  KIB,
  MIB,
  openStation,
  padded,
  range,
  readAll,
  readValues,
  storedAt,
  testOnBoth,
  valuesOf,
} from './helpers.js';

const events = range(1, 5000).map((id) => ({
  message: { id, type: 'order.created', status: 'pending', currency: 'EUR', customer: `customer-${id % 50}` },
  headers: { region: `eu-${id % 3}` },
  producerPartitionKey: `key-${id % 7}`,
}));
const optionsOf = (message) => ({
  message: message.getDataAsJson(),
  headers: { ...message.getHeaders() },
  producerPartitionKey: message.getKey(),
});
const storedBytesOf = async (station) => (await station.stats()).storedBytes;

testOnBoth(
  'compact shrinks JSON threefold, and readers see no difference',
  {},
  async ({ station, producer, join }) => {
    await producer.produceBatch(events);
    const before = await station.stats();
    const timesOf = async () => (await readAll(station)).map((message) => message.getTimeSent());
    const times = await timesOf();
    await Promise.all([station.compact(), station.compact()]);
    const after = await station.stats();
    assert.ok(3 * after.storedBytes < before.storedBytes, `${before.storedBytes} to ${after.storedBytes}`);
    assert.deepEqual({ ...after, storedBytes: 0 }, { ...before, storedBytes: 0 });
    assert.deepEqual(await timesOf(), times);
    assert.deepEqual((await station.read({ from: 3333, limit: 2 })).map(optionsOf), events.slice(3332, 3334));
    assert.deepEqual((await drain(await join())).map(optionsOf), events);
  },
);

test('compressed segments replace their files, and are read after a restart', async (t) => {
  const { dataDir, broker, station, producer, restart } = await openStation(t);
  await producer.produceBatch(events);
  const plainBytes = await storedBytesOf(station);
  await station.compact();
  await broker.close();
  const packedBytes = bytesIn(join(dataDir, 'stations'));
  assert.ok(3 * packedBytes < plainBytes, `${packedBytes} of ${plainBytes} bytes`);
  const after = await restart();
  assert.deepEqual(await after.producer.produce(events[0]), storedAt(5001));
  const consumer = await after.join('billing', { startConsumeFromSequence: 1234 });
  assert.deepEqual((await drain(consumer)).map(optionsOf), [...events.slice(1233), events[0]]);
});

test('nothing is compressed until compression is on, and then without being asked', async (t) => {
  const { station, producer } = await openStation(t, { compression: false });
  await producer.produceBatch(events);
  const plainBytes = await storedBytesOf(station);
  await station.compact();
  assert.ok((await storedBytesOf(station)) >= plainBytes);
  await station.update({ compression: true });
  await until(async () => 3 * (await storedBytesOf(station)) < plainBytes);
});

testOnBoth('random bytes hardly grow, and come back whole', {}, async ({ station, producer }) => {
  const message = randomBytes(MIB);
  await producer.produce({ message });
  await station.compact();
  assert.ok((await storedBytesOf(station)) < MIB + 10 * KIB);
  assert.ok((await station.read())[0].getData().equals(message));
});

testOnBoth(
  'producers and consumers go on while segments are compressed',
  {},
  async ({ broker, station, producer, join }) => {
    const seen = [];
    await (await join()).consume(async (message) => void seen.push(message));
    const compactions = [];
    for (const round of range(0, 19)) {
      await producer.produceBatch(
        batchOf(range(500 * round + 1, 500 * round + 500).map((number) => padded(number, 200))),
      );
      compactions.push(station.compact());
    }
    await Promise.all([...compactions, broker.idle()]);
    assert.deepEqual(valuesOf(seen), range(1, 10_000));
    assert.deepEqual(await readValues(station), range(1, 10_000));
  },
);

for (const [what, interrupt] of Object.entries({
  purge: ({ station }) => station.purge(),
  destroy: ({ station }) => station.destroy(),
  close: ({ broker }) => broker.close(),
})) {
  test(`${what} during compact leaves a directory that opens cleanly`, async (t) => {
    const opened = await openStation(t);
    await opened.producer.produceBatch(events);
    await Promise.all([
      opened.station.compact().catch(({ code }) => assert.match(code, /CLOSED|STATION_DESTROYED/)),
      interrupt(opened),
    ]);
    const after = await opened.restart();
    assert.equal((await readAll(after.station)).length, what === 'close' ? 5000 : 0);
    assert.deepEqual([...opened.warnings, ...after.warnings], []);
  });
}
