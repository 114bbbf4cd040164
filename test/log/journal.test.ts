import assert from 'node:assert/strict';
import { readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Journal } from '../../engine/log/journal.js';
import { tempDir } from '../helpers/broker.js';
import { FaultyDisk } from './faulty-disk.js';
import { flipBit } from './stored.js';
import { openVolume } from './test-log.js';

async function openJournal(t, path = join(tempDir(t), 'journal')) {
  const disk = new FaultyDisk();
  const warnings = [];
  const journal = new Journal(openVolume(t, disk), path, (message) => warnings.push(message));
  await journal.open();
  const section = journal.section('station');
  const state = () => Object.fromEntries(section.keys().map((key) => [key, section.records(key)]));
  const saveBoth = (value) => {
    section.put('a', `a-${value}`);
    section.put('b', `b-${value}`);
    return section.save();
  };
  return { path, disk, warnings, section, state, saveBoth };
}

test('puts, appends and deletes come back after a crash', async (t) => {
  const { path, section, saveBoth } = await openJournal(t);
  await saveBoth('old');
  section.append('a', { more: 'é' });
  section.delete('b');
  await section.save();
  assert.deepEqual((await openJournal(t, path)).state(), { a: ['a-old', { more: 'é' }] });
});

for (const [how, tear] of Object.entries({
  garbled: (path) => flipBit(path, 'b-new'),
  short: (path) => truncateSync(path, readFileSync(path).indexOf('b-new')),
})) {
  test(`fault: Torn group state: a ${how} last save is dropped as a whole, and later saves hold`, async (t) => {
    const { path, saveBoth } = await openJournal(t);
    await saveBoth('old');
    await saveBoth('new');
    tear(path);

    const reopened = await openJournal(t, path);
    assert.deepEqual(reopened.state(), { a: ['a-old'], b: ['b-old'] });
    await reopened.saveBoth('later');
    assert.deepEqual((await openJournal(t, path)).state(), { a: ['a-later'], b: ['b-later'] });
  });
}

test('damage to an earlier save is reported, and the last whole state is used', async (t) => {
  const { path, saveBoth } = await openJournal(t);
  for (const value of ['old', 'hit', 'new']) await saveBoth(value);
  flipBit(path, 'a-hit');
  const { state, warnings } = await openJournal(t, path);
  assert.deepEqual(state(), { a: ['a-old'], b: ['b-old'] });
  assert.match(warnings.join(), /journal is damaged/);
});

/** Makes an append fail to sync, so that the save after it rewrites the file. */
async function saveAfterFailure({ disk, saveBoth, section }, value) {
  disk.failingSyncs = /journal$/;
  await assert.rejects(saveBoth(value), { code: 'STORAGE_FAILED' });
  await section.save();
}

test("fault: fsync fails: the journal's state goes to a new file, and the sync is not retried", async (t) => {
  const journal = await openJournal(t);
  const { path, disk } = journal;
  disk.syncs = [];
  await saveAfterFailure(journal, 'new');
  assert.deepEqual(disk.syncs, [path, `${path}.tmp`]);
  assert.deepEqual((await openJournal(t, path)).state(), { a: ['a-new'], b: ['b-new'] });
});

test('damage to the state that a rewrite left is reported', async (t) => {
  const journal = await openJournal(t);
  await saveAfterFailure(journal, 'new');
  flipBit(journal.path, 'a-new');
  assert.match((await openJournal(t, journal.path)).warnings.join(), /journal is damaged/);
});

test('guarantee 11: the journal does not grow with the number of saves', async (t) => {
  const { path, saveBoth } = await openJournal(t);
  const padding = 'x'.repeat(10_000);
  for (let save = 1; save <= 300; save++) await saveBoth(save + padding);
  assert.ok(statSync(path).size < 1.5 * 1024 * 1024);
  assert.deepEqual((await openJournal(t, path)).state(), { a: [`a-300${padding}`], b: [`b-300${padding}`] });
});
