import assert from 'node:assert/strict';
import { readdirSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { verify } from 'ringstation';
import { batchOf, openStation, range, sequencesOf } from '../stores/local/station/helpers.js';
import { ENTRIES, segmentedStation } from './segmented-station.js';
import { entriesIn, entryOf, flipBit, segmentIn, snapshotOf } from './stored.js';

const corruption = (path, sequences) => ({
  code: 'CORRUPT_DATA',
  message: new RegExp(`${path} .*sequences ${sequences}\\.`),
});

async function assertOtherStationWorks(broker) {
  await broker.produce({ stationName: 'other', message: 'new' });
  assert.deepEqual(await entriesIn(broker, 'other'), [
    [1, 'unharmed'],
    [2, 'new'],
  ]);
}

for (const [what, [suffix, damage]] of Object.entries({
  'a flipped bit in a sealed segment': ['seg', (path) => flipBit(path, 'message-5')],
  'a flipped bit in a compressed segment': ['segz', (path) => flipBit(path, 130)],
  'a sealed segment that is cut short': ['seg', (path) => truncateSync(path, 400)],
})) {
  test(`fault: A flipped bit, or a missing segment, in confirmed data: ${what} is named and never delivered`, async (t) => {
    const { directory, reopen } = await segmentedStation(t, { compression: suffix === 'segz' });
    const path = segmentIn(directory, 4, suffix);
    damage(path);

    const { broker } = await reopen();
    const station = await broker.station({ name: 'events' });
    await assert.rejects(station.read(), corruption(path, '4 to 6'));

    const received = [];
    const consumer = await broker.consumer({ stationName: 'events', consumerName: 'audit' });
    await consumer.consume((message) => void received.push(entryOf(message)));
    await assert.rejects(consumer.done, corruption(path, '4 to 6'));
    // Intact messages after the damage may have been delivered too.
    assert.deepEqual(
      received.filter(([sequence]) => sequence < 7),
      ENTRIES.slice(0, 3),
    );
    await assertOtherStationWorks(broker);
    assert.deepEqual((await station.read({ from: 7 })).map(entryOf), ENTRIES.slice(6));
  });
}

test('a consumer that reads ahead into damage still handles every intact message before it', async (t) => {
  const { station, producer, broker, dataDir, restart } = await openStation(t, { compression: false });
  for (const first of [1, 101]) {
    await producer.produceBatch(batchOf(range(first, first + 99).map((number) => `message-${number}`)));
    await station.compact();
  }
  await broker.close();
  flipBit(segmentIn(join(dataDir, 'stations/orders/1'), 101), 'message-101');

  const received = [];
  const consumer = await (await restart()).join();
  // A quick start makes the consumer claim far ahead of the slow calls that follow.
  await consumer.consume((message) => (received.push(message) > 60 ? sleep(2) : undefined));
  await assert.rejects(consumer.done, { code: 'CORRUPT_DATA' });
  assert.deepEqual(sequencesOf(received), range(1, 100));
});

const remove = (path) => rmSync(path);

for (const [what, [base, damage, sequences]] of Object.entries({
  'a flipped bit in the last segment': [7, (path) => flipBit(path, 'message-9'), '9 to 9'],
  'a damaged segment header': [7, (path) => flipBit(path, 30), 'from 7 on'],
  'a missing first segment': [1, remove, '1 to 3'],
  'a missing middle segment': [4, remove, '4 to 6'],
  'a missing last segment': [7, remove, 'from 7 on'],
})) {
  test(`fault: A flipped bit, or a missing segment, in confirmed data: ${what} is named, its station is left untouched, and other stations work`, async (t) => {
    const { directory, reopen } = await segmentedStation(t, { compression: false });
    const path = segmentIn(directory, base);
    damage(path);
    const before = snapshotOf(directory);

    const { broker, warnings } = await reopen();
    const expected = corruption(path, sequences);
    await assert.rejects(broker.produce({ stationName: 'events', message: 'x' }), expected);
    assert.equal(warnings.length, 1);
    assert.match(warnings[0].message, expected.message);
    await assertOtherStationWorks(broker);
    await broker.close();
    assert.deepEqual(snapshotOf(directory), before);
  });
}

test('guarantee 3: a station whose only segment is missing does not start again from sequence 1', async (t) => {
  const { dataDir, reopen } = await segmentedStation(t, { compression: false });
  const path = segmentIn(join(dataDir, 'stations/other/1'), 1);
  rmSync(path);
  const { broker } = await reopen();
  await assert.rejects(broker.produce({ stationName: 'other', message: 'x' }), corruption(path, 'from 1 on'));
});

test('a damaged station file is named, and the station is not made anew', async (t) => {
  const { dataDir, reopen } = await segmentedStation(t, { compression: false });
  const path = join(dataDir, 'stations/events/station');
  flipBit(path, 'fsync');
  const { broker } = await reopen();
  await assert.rejects(broker.station({ name: 'events' }), {
    code: 'CORRUPT_DATA',
    message: new RegExp(path),
  });
  await assertOtherStationWorks(broker);
});

test('a station that cannot be opened can be destroyed, and its name starts from nothing', async (t) => {
  const { dataDir, directory, reopen } = await segmentedStation(t, { compression: false });
  rmSync(segmentIn(directory, 4));
  const { broker } = await reopen();
  const produce = () => broker.produce({ stationName: 'events', message: 'fresh' });
  await assert.rejects(produce(), { code: 'CORRUPT_DATA' });

  assert.equal(await broker.destroyStation('events'), true);
  assert.deepEqual(readdirSync(join(dataDir, 'stations')), ['other']);
  assert.deepEqual((await broker.stats()).unavailable, []);
  await produce();
  assert.deepEqual(await entriesIn(broker, 'events'), [[1, 'fresh']]);
  await assertOtherStationWorks(broker);
  await broker.close();
  assert.deepEqual((await verify(dataDir)).damage, []);
});
