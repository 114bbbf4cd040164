import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { compressSegment } from '../../engine/log/compression.js';
import { replaceFile } from '../../engine/log/file-replacement.js';
import { Segment } from '../../engine/log/segment.js';
import { tempDir } from '../helpers/broker.js';
import { FaultyDisk } from './faulty-disk.js';
import { flipBit, segmentIn } from './stored.js';
import { openLog } from './test-log.js';

const CHANGING_CALLS = ['openSync', 'writeSync', 'ftruncateSync', 'mkdirSync', 'renameSync', 'rmSync'];

/** Runs `act` on a disk on which the process is as good as dead after `calls` calls. False if it was killed. */
function finishesWithin(calls, act) {
  const disk = new FaultyDisk();
  for (const name of CHANGING_CALLS) {
    const real = disk.fs[name];
    disk.fs[name] = (...args) => {
      if (calls-- <= 0) throw new Error('killed');
      return real(...args);
    };
  }
  try {
    act(disk);
  } catch (error) {
    if (calls >= 0) throw error;
  }
  return calls >= 0;
}

function compress(log, segment) {
  const { volume, directory } = log.options;
  const { logId, base } = segment.summary;
  const spans = segment.extents.map((_, index) => segment.spanOf(index));
  const { file, summary, extents } = compressSegment({ logId, base, spans }, () => {});
  const compressed = new Segment(volume, segmentIn(directory, base, 'segz'), true, summary, extents);
  replaceFile(volume, compressed.path, file);
  compressed.saveIndex();
  log.replace(segment, compressed);
}

/** Appends, rolls, compresses and expires, and notes in `done` how far it has got. */
function work({ log, confirm }, done) {
  for (let round = 0; round < 3; round++) {
    for (let frame = 0; frame < 2; frame++) done.confirmed = confirm(`message ${log.end}`);
    log.seal();
    compress(log, log.segments.all.at(-2));
    log.gone.add(1, (done.expiredBefore = log.end - 2));
    log.reclaim(log.spentSegments());
  }
  log.close();
}

test('fault: Crash while rolling, compressing, expiring or destroying: a kill at any file call, while appending, rolling, compressing or expiring, loses nothing', (t) => {
  const root = tempDir(t);
  for (let calls = 0, isFinished = false; !isFinished; calls++) {
    const directory = join(root, String(calls));
    const done = { confirmed: 0, expiredBefore: 1 };
    isFinished = finishesWithin(calls, (disk) => work(openLog(t, directory, disk), done));

    const { log, texts, confirm, warnings } = openLog(t, directory);
    const { start, end } = log;
    assert.ok(start <= done.expiredBefore && end > done.confirmed, `after ${calls} calls`);
    assert.deepEqual(
      texts(),
      Array.from({ length: end - start }, (_, index) => `message ${start + index}`),
    );
    assert.equal(confirm('next'), end);
    assert.deepEqual(warnings, []);
  }
});

test('fault: Kill or power cut at any file call, in recovery too: a kill while a torn tail is set aside loses nothing', (t) => {
  const root = tempDir(t);
  for (let calls = 0, isFinished = false; !isFinished; calls++) {
    const directory = join(root, String(calls));
    const crashed = openLog(t, directory);
    crashed.confirm('first');
    crashed.log.seal();
    crashed.confirm('second');
    crashed.append('unconfirmed');
    flipBit(crashed.log.file.path, 'unconfirmed');
    isFinished = finishesWithin(calls, (disk) => openLog(t, directory, disk).confirm('third'));

    const { texts, confirm } = openLog(t, directory);
    confirm('last');
    const confirmed = texts().filter((text) => isFinished || text !== 'third');
    assert.deepEqual(
      confirmed,
      ['first', 'second', ...(isFinished ? ['third'] : []), 'last'],
      `${calls} calls`,
    );
    assert.ok(readdirSync(directory).some((name) => name.endsWith('.torn')));
  }
});
