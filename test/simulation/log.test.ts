import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DiskVolume } from '../../engine/log/disk-volume.js';
import { Journal } from '../../engine/log/journal.js';
import { systemError } from '../log/faulty-disk.ts';
import { openLog } from '../log/test-log.ts';
import { Directory } from './disk/directory.ts';
import { fileSystem, MOUNT } from './disk/file-system.ts';
import { Hazards } from './disk/hazards.ts';
import { Random } from './random.ts';
import { Trace } from './trace.ts';

const LOG = `${MOUNT}/log`;

/** One process's view of the disk `root`. Syncs fail when the test says so, and lose all that they were to write. */
function simulatedDisk(root = new Directory(), cutAfterCalls = Infinity) {
  const hazards = new Hazards(new Random(1), new Trace(), { faults: [], cutAfterCalls, fates: ['zeroed'] });
  const disk = {
    hazards,
    failingSyncs: undefined,
    fs: fileSystem(root, hazards, { nowMs: 0, after: (_, run) => queueMicrotask(run) }),
    losePower: () => root.losePower(hazards.fates()),
  };
  const sync = hazards.sync.bind(hazards);
  hazards.sync = (path) => (disk.failingSyncs?.test(path) ? systemError('EIO', 'fsync') : sync(path));
  return disk;
}

test('fault: fsync fails: after a process crash, a log stores the tail that only the page cache has', (t) => {
  const disk = simulatedDisk();
  const crashed = openLog(t, LOG, disk);
  crashed.confirm('before');
  disk.failingSyncs = /seg$/;
  assert.throws(() => crashed.confirm('in doubt'), { code: 'STORAGE_FAILED' });
  disk.failingSyncs = undefined;

  openLog(t, LOG, disk).confirm('after');
  disk.losePower();
  assert.deepEqual(openLog(t, LOG, disk).texts(), ['before', 'in doubt', 'after']);
});

test('fault: fsync fails: after a process crash, the journal stores the tail that only the page cache has', async () => {
  const disk = simulatedDisk();
  const open = () => new Journal(new DiskVolume(disk.fs), `${MOUNT}/journal`, () => {});
  const save = (journal, key) => (journal.section('station').put(key, 1), journal.close());
  await save(open(), 'before');
  const crashed = open();
  disk.failingSyncs = /journal$/;
  await assert.rejects(save(crashed, 'in doubt'), { code: 'STORAGE_FAILED' });
  disk.failingSyncs = undefined;

  await save(open(), 'after');
  disk.losePower();
  assert.deepEqual(open().section('station').keys(), ['before', 'in doubt', 'after']);
});

test('fault: fsync fails: a segment is not deleted on the word of a tombstone that was never synced', (t) => {
  const disk = simulatedDisk();
  const { log, confirm } = openLog(t, LOG, disk);
  confirm('expired');
  log.seal();
  confirm('kept');
  log.gone.add(1, 2);
  disk.failingSyncs = /log$/;
  assert.throws(() => log.reclaim(log.spentSegments()), { code: 'EIO' });
  assert.throws(() => log.reclaim(log.spentSegments()), { code: 'EIO' });
  disk.failingSyncs = undefined;
  log.reclaim(log.spentSegments());

  disk.losePower();
  assert.deepEqual(openLog(t, LOG, disk).texts(), ['kept']);
});

test('fault: Kill or power cut at any file call, in recovery too: a kill in a roll, then a power cut in its recovery', (t) => {
  /** Returns whether `work` was cut off. */
  const runUntilCut = (disk, work) => {
    try {
      work(openLog(t, LOG, disk));
    } catch (error) {
      if (!disk.hazards.isCut) throw error;
    }
    return disk.hazards.isCut;
  };
  const random = new Random(1);
  let wasRollCut = true;
  for (let killAt = 0; wasRollCut; killAt++) {
    for (let attempt = 0; attempt < 20; attempt++) {
      const root = new Directory();
      openLog(t, LOG, simulatedDisk(root)).confirm('confirmed');
      wasRollCut = runUntilCut(simulatedDisk(root, killAt), ({ log }) => log.seal());
      runUntilCut(simulatedDisk(root, attempt % 5), () => {});
      root.losePower(() => random.pick(['kept', 'kept', 'dropped']));
      assert.deepEqual(openLog(t, LOG, simulatedDisk(root)).texts(), ['confirmed']);
    }
  }
});
