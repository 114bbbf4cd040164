// The logs are synced before the journal. Putting an earlier journal back is a crash between the two.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { entriesIn, entryOf } from '../../../log/stored.js';
import { openBroker } from '../../../helpers/broker.js';
import { until } from '../../../helpers/until.js';

const AUDIT = { stationName: 'events', consumerName: 'audit' };

/** Opens a station with a group, and gives the way to reopen it with the journal as it is now. */
async function openStation(t, options = {}) {
  const { broker, dataDir } = await openBroker(t);
  const station = await broker.station({ name: 'events', ...options });
  const consumer = await broker.consumer(AUDIT);
  const path = join(dataDir, 'journal');
  const journal = readFileSync(path);
  const crash = async () => {
    await broker.close();
    writeFileSync(path, journal);
    return (await openBroker(t, { dataDir })).broker;
  };
  const produce = (message, more) => broker.produce({ stationName: 'events', message, ...more });
  return { broker, station, consumer, produce, crash };
}

test('guarantee 5: a dead letter whose settlement was not saved is neither delivered nor copied again', async (t) => {
  const { broker, consumer, produce, crash } = await openStation(t, { dlsStation: 'failed' });
  await produce('poison');
  await produce('healthy');
  await consumer.consume((message) => message.getSequenceNumber() === 1 && message.deadLetter('bad'));
  await broker.idle();

  const reopened = await crash();
  assert.deepEqual((await reopened.fetchMessages(AUDIT)).map(entryOf), [[2, 'healthy']]);
  assert.equal((await (await reopened.station({ name: 'events' })).stats()).deadLetters, 1);
  await reopened.produce({ stationName: 'failed', message: 'last' });
  assert.deepEqual(await entriesIn(reopened, 'failed'), [
    [1, 'poison'],
    [2, 'last'],
  ]);
});

test('guarantee 5: a delayed message is not released again, even once the segment of its copy has expired', async (t) => {
  const { station, produce, crash } = await openStation(t, { retentionType: 'messages', retentionValue: 1 });
  await produce('next month', { delayMs: 30 * 86_400_000 });
  await produce('soon', { delayMs: 1 });
  await until(async () => (await station.stats()).messages === 1);
  await station.compact();
  await produce('plain');
  await station.compact();

  const reopened = await crash();
  assert.equal((await (await reopened.station({ name: 'events' })).stats()).delayed, 1);
  await reopened.produce({ stationName: 'events', message: 'last' });
  assert.deepEqual(await entriesIn(reopened, 'events'), [[3, 'last']]);
});

test('a station made again under its name inherits nothing from the journal', async (t) => {
  const { broker, station, produce, crash } = await openStation(t);
  await station.destroy();
  await broker.station({ name: 'events' });
  await produce('fresh');

  const { messages, groups } = await (await (await crash()).station({ name: 'events' })).stats();
  assert.deepEqual({ messages, groups }, { messages: 1, groups: [] });
});
