import assert from 'node:assert/strict';
import { readFileSync, rmSync, truncateSync } from 'node:fs';
import { test } from 'node:test';
import { ENTRIES, segmentedStation } from './segmented-station.js';
import { entriesIn, flipBit, segmentIn } from './stored.js';

const DAMAGES = {
  missing: (path) => rmSync(path),
  empty: (path) => truncateSync(path, 0),
  'cut short': (path) => truncateSync(path, 104),
  'damaged in its header': (path) => flipBit(path, 44),
  'damaged in its body': (path) => flipBit(path, 102),
};

for (const suffix of ['seg', 'segz']) {
  test(`fault: Missing or bad index: that of a .${suffix} file is rebuilt as it was`, async (t) => {
    const { directory, reopen } = await segmentedStation(t, { compression: suffix === 'segz' });
    const path = segmentIn(directory, 4, `${suffix}.idx`);
    const original = readFileSync(path);
    for (const [how, damage] of Object.entries(DAMAGES)) {
      damage(path);
      const { broker } = await reopen();
      assert.deepEqual(await entriesIn(broker, 'events'), ENTRIES, how);
      await broker.close();
      assert.deepEqual(readFileSync(path), original, how);
    }
  });
}
