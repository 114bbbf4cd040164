import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { defer, openBroker, tempDir } from '../helpers/broker.js';
import { until } from '../helpers/until.js';
import { openFaultyBroker } from './faulty-broker.js';
import { entriesIn, entryOf } from './stored.js';

/** Too large for the writer to sync on its own thread. */
const LARGE = 'x'.repeat(300_000);
const AUDIT = { stationName: 'events', consumerName: 'audit' };

const segmentsAmong = (paths) => [...paths].filter((path) => path.endsWith('.seg'));

/** The directory as a crash at this moment would leave it. */
function copyOf(t, dataDir) {
  const copy = tempDir(t);
  cpSync(dataDir, copy, { recursive: true });
  return copy;
}

/** Confirms "first", and resolves once the sync of a second message has begun. It ends at `release()`. */
async function inTheMiddleOfASync(t) {
  const opened = await openFaultyBroker(t);
  const { broker, disk, produce } = opened;
  await produce('first');
  const consumer = await broker.consumer(AUDIT);
  const station = await broker.station({ name: 'events' });
  const release = disk.holdSyncs();
  defer(t, release);
  disk.syncs = [];
  const second = produce(LARGE);
  await until(() => segmentsAmong(disk.syncs).length > 0);
  return { ...opened, station, consumer, second, release };
}

test('guarantee 1: when produce resolves, its segment has been synced', async (t) => {
  const { disk, produce } = await openFaultyBroker(t);
  for (const message of ['first', 'small', LARGE, 'small']) {
    await produce(message);
    assert.deepEqual(segmentsAmong(disk.unsynced), []);
  }
});

test('guarantee 1: produce waits for its sync, and one sync covers all that arrived meanwhile', async (t) => {
  const { disk, produce, station, second, release } = await inTheMiddleOfASync(t);
  let confirmed = 0;
  const calls = [second.then(() => confirmed++)];
  for (let frame = 0; frame < 50; frame++) {
    calls.push(produce('later').then(() => confirmed++));
    await new Promise(setImmediate);
  }
  await station.stats();
  assert.equal(confirmed, 0);

  release();
  await Promise.all(calls);
  assert.equal(segmentsAmong(disk.syncs).length, 2);
});

test('guarantee 2: no reader sees a message while its sync is under way', async (t) => {
  const { broker, station, consumer, second, release } = await inTheMiddleOfASync(t);
  assert.deepEqual(await entriesIn(broker, 'events'), [[1, 'first']]);
  assert.deepEqual((await consumer.fetch()).map(entryOf), [[1, 'first']]);
  assert.deepEqual(await consumer.fetch({ batchMaxTimeToWaitMs: 20 }), []);
  assert.equal((await station.stats()).partitions[0].lastSequence, 1);

  release();
  await second;
  assert.deepEqual((await consumer.fetch()).map(entryOf), [[2, LARGE]]);
});

test('guarantee 4: an ack is saved without being asked, so a later crash does not repeat its message', async (t) => {
  const { broker, dataDir, disk, produce } = await openFaultyBroker(t);
  await Promise.all([produce('acked'), produce('not acked')]);
  const [first] = await broker.fetchMessages(AUDIT);
  first.ack();

  const afterCrash = await until(async () => {
    if (disk.unsynced.has(join(dataDir, 'journal'))) return undefined;
    const fetched = await (await openBroker(t, { dataDir: copyOf(t, dataDir) })).broker.fetchMessages(AUDIT);
    return fetched.length === 1 && fetched;
  });
  assert.deepEqual(afterCrash.map(entryOf), [[2, 'not acked']]);
});

test('a message that is acked while an earlier segment is deleted is not reported as missed after a crash', async (t) => {
  const { broker, dataDir, disk, produce } = await openFaultyBroker(t);
  const station = await broker.station({ name: 'events', retentionType: 'ack_based', compression: false });
  await produce('deleted');
  await station.compact();
  await produce('acked meanwhile');
  const [first, second] = await broker.fetchMessages(AUDIT);

  const release = disk.holdSyncs();
  defer(t, release);
  first.ack();
  const compacted = station.compact();
  await until(() => disk.unsynced.has(join(dataDir, 'journal')));
  second.ack();
  await until(async () => (await station.stats()).messages === 0);
  release();
  await compacted;

  const { broker: reopened, warnings } = await openBroker(t, { dataDir: copyOf(t, dataDir) });
  assert.equal((await reopened.stats()).stations[0].groups[0].missed, 0);
  assert.deepEqual(warnings, []);
});
