import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { FORMAT_VERSION } from '../../engine/log/file-header.js';
import { openBroker } from '../helpers/broker.js';
import { ENTRIES, segmentedStation } from './segmented-station.js';
import { editFile, entriesIn, segmentIn, snapshotOf } from './stored.js';

const setVersion = (path, version) => editFile(path, (bytes) => bytes.writeUInt32LE(version, 8));

for (const file of ['lock', 'journal', 'stations/events/station', segmentIn('stations/events/1', 7)]) {
  test(`fault: A newer format version: in ${file}, it is refused by name, with nothing changed`, async (t) => {
    const { dataDir, reopen } = await segmentedStation(t, { compression: false });
    const path = join(dataDir, file);
    setVersion(path, FORMAT_VERSION + 1);
    const before = snapshotOf(dataDir);

    const readEvents = async () => {
      const { broker } = await reopen();
      return entriesIn(broker, 'events').finally(() => broker.close());
    };
    await assert.rejects(readEvents, {
      code: 'NEWER_FORMAT',
      message: new RegExp(`${path} has format version ${FORMAT_VERSION + 1}`),
    });
    assert.deepEqual(snapshotOf(dataDir), before);

    setVersion(path, FORMAT_VERSION);
    assert.deepEqual(await readEvents(), ENTRIES);
  });
}

test('a record of running messages whose version a power cut has garbled is passed over', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  await broker.close();
  writeFileSync(join(dataDir, 'running'), 'RINGSRUN'.padEnd(200, '?'));
  assert.deepEqual((await openBroker(t, { dataDir })).warnings, []);
});
