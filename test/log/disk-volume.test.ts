import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { tempDir } from '../helpers/broker.js';
import { FaultyDisk } from './faulty-disk.js';
import { openLog, openVolume } from './test-log.js';

/** A volume with one unsynced file, and the way to push that out of the open ones. */
function volumeWithDirtyFile(t) {
  const [directory, disk] = [tempDir(t), new FaultyDisk()];
  const volume = openVolume(t, disk);
  const path = join(directory, 'dirty');
  volume.create(path);
  volume.write(path, Buffer.from('unsynced'), 0);
  const evict = ({ bytes = Buffer.from('unsynced too') } = {}) => {
    for (let file = 0; file < 128; file++) {
      volume.create(join(directory, String(file)));
      if (bytes) volume.write(join(directory, String(file)), bytes, 0);
    }
  };
  return { disk, volume, path, evict };
}

test('open files stay bounded, and one that is closed to make room is synced first', (t) => {
  const { disk, path, evict } = volumeWithDirtyFile(t);
  evict();
  assert.equal(disk.openPaths.size, 128);
  assert.deepEqual(disk.syncs, [path]);
});

test('a file that needs no sync is the first to be closed', (t) => {
  const { disk, evict } = volumeWithDirtyFile(t);
  evict({ bytes: null });
  assert.equal(disk.openPaths.size, 128);
  assert.deepEqual(disk.syncs, []);
});

test("a failure that an eviction hears is kept for the file's owner", async (t) => {
  const { disk, volume, path, evict } = volumeWithDirtyFile(t);
  disk.failingSyncs = /dirty$/;
  evict();
  disk.failingSyncs = undefined;
  assert.throws(() => volume.sync(path), { code: 'EIO' });
  await assert.rejects(volume.syncInBackground(path), { code: 'EIO' });
});

test('a failure that an eviction hears also fails the sync that it overlaps', async (t) => {
  const { disk, volume, path, evict } = volumeWithDirtyFile(t);
  const overlapping = volume.syncInBackground(path);
  disk.failingSyncs = /dirty$/;
  evict();
  await assert.rejects(overlapping, { code: 'EIO' });
});

test('a segment is sealed without the bytes of a failed write, also if it has rested since', (t) => {
  const disk = new FaultyDisk();
  const { log, confirm } = openLog(t, join(tempDir(t), 'log'), disk);
  confirm('stored');
  const { path } = log.file;
  disk.roomBytes = 100;
  assert.throws(() => confirm('x'.repeat(20_000)), { code: 'ENOSPC' });
  disk.roomBytes = Infinity;
  log.rest();
  log.seal();
  assert.ok(!disk.unsynced.has(path));
});
