import assert from 'node:assert/strict';
import { cpSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openBroker, tempDir } from '../helpers/broker.js';
import { entryOf } from './stored.js';

/** Opens the directory, produces, lets the group settle everything, and closes. */
async function visit(t, dataDir, messages) {
  const { broker, warnings } = await openBroker(t, { dataDir });
  for (const message of messages) await broker.produce({ stationName: 'events', message });
  const received = [];
  const consumer = await broker.consumer({ stationName: 'events', consumerName: 'audit' });
  await consumer.consume((message) => void received.push(entryOf(message)));
  await consumer.idle();
  const [group] = (await broker.stats()).stations[0].groups;
  await broker.close();
  return { received, warnings, group };
}

test("fault: Group position beyond the log's end: it is brought back and saved before any append", async (t) => {
  const [dataDir, backup, crashed] = [tempDir(t), tempDir(t), tempDir(t)];
  await visit(t, dataDir, ['one']);
  cpSync(join(dataDir, 'stations'), backup, { recursive: true });
  await visit(t, dataDir, ['two', 'three']);
  cpSync(backup, join(dataDir, 'stations'), { recursive: true });

  const { broker, warnings } = await openBroker(t, { dataDir });
  const journalAtOpening = join(tempDir(t), 'journal');
  cpSync(join(dataDir, 'journal'), journalAtOpening);
  for (const message of ['new two', 'new three']) await broker.produce({ stationName: 'events', message });
  await broker.close();
  assert.match(warnings[0].message, /position was past the end/);

  cpSync(dataDir, crashed, { recursive: true });
  cpSync(journalAtOpening, join(crashed, 'journal'));
  assert.deepEqual((await visit(t, crashed, [])).received, [
    [2, 'new two'],
    [3, 'new three'],
  ]);
});

test('fault: Torn group state: a group goes on from its last whole state', async (t) => {
  const dataDir = tempDir(t);
  const path = join(dataDir, 'journal');
  await visit(t, dataDir, ['one']);
  await visit(t, dataDir, ['two']);
  truncateSync(path, readFileSync(path).indexOf('[[1,3]]'));
  assert.deepEqual((await visit(t, dataDir, ['three'])).received, [
    [2, 'two'],
    [3, 'three'],
  ]);
});

test("fault: Group position below the log's start: the group goes on from the start, and reports how many it missed", async (t) => {
  const dataDir = tempDir(t);
  const path = join(dataDir, 'journal');
  await visit(t, dataDir, ['one']);
  const journal = readFileSync(path);

  const earlier = (await openBroker(t, { dataDir })).broker;
  const station = await earlier.station({ name: 'events' });
  await station.update({ retentionType: 'messages', retentionValue: 1 });
  for (const message of ['two', 'three', 'four']) {
    await earlier.produce({ stationName: 'events', message });
    await station.compact();
  }
  await earlier.close();
  writeFileSync(path, journal);

  const { received, warnings, group } = await visit(t, dataDir, []);
  assert.deepEqual(received, [[4, 'four']]);
  assert.equal(group.missed, 2);
  assert.deepEqual(
    warnings.map(({ group, count }) => ({ group, count })),
    [{ group: 'audit', count: 2 }],
  );
});
