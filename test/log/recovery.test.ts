import assert from 'node:assert/strict';
import { readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { HEADER_BYTES } from '../../engine/log/file-header.js';
import { tempDir } from '../helpers/broker.js';
import { FaultyDisk } from './faulty-disk.js';
import { editFile, flipBit, segmentIn } from './stored.js';
import { openLog } from './test-log.js';

/** Two synced messages and two unsynced frames after them, of which the first lies at [from, to). */
function crashedLog(t) {
  const directory = tempDir(t);
  const { log, confirm, append } = openLog(t, directory);
  confirm('first');
  confirm('second');
  const from = log.file.sizeBytes;
  append('third', 'fourth');
  const to = log.file.sizeBytes;
  append('fifth');
  return { directory, path: segmentIn(directory, 1), from, to };
}

const TEARS = {
  short: ({ path, to }) => truncateSync(path, to - 20),
  zeroed: ({ path, from, to }) => editFile(path, (bytes) => bytes.fill(0, from, to)),
  garbled: ({ path }) => flipBit(path, 'fourth'),
  'of an absurd length': ({ path, from }) =>
    editFile(path, (bytes) => bytes.writeUInt32LE(2 ** 32 - 8, from + 4)),
};

for (const [how, tear] of Object.entries(TEARS)) {
  test(`fault: Unsynced tail is short, zeroed or garbled: an unsynced tail that is ${how} is set aside and reported, once`, (t) => {
    const crashed = crashedLog(t);
    const { directory, path, from } = crashed;
    tear(crashed);
    const tail = readFileSync(path).subarray(from);

    const { texts, confirm, warnings } = openLog(t, directory);
    assert.deepEqual(texts(), ['first', 'second']);
    const aside = join(
      directory,
      readdirSync(directory).find((name) => name.endsWith('.torn')),
    );
    assert.deepEqual(readFileSync(aside).subarray(HEADER_BYTES), tail);
    assert.deepEqual(warnings, [
      `${path} ended in an unfinished write, after sequence 2. Those bytes are now in ${aside}.`,
    ]);

    assert.equal(confirm('next'), 3);
    const again = openLog(t, directory);
    assert.deepEqual([again.texts(), again.warnings], [['first', 'second', 'next'], []]);
  });
}

test('fault: Restart after a process crash: a whole unsynced tail is kept, and synced before anyone can read it', (t) => {
  const { directory, path } = crashedLog(t);
  const disk = new FaultyDisk();
  const { log, texts, warnings } = openLog(t, directory, disk);
  assert.deepEqual(disk.syncs, [path]);
  assert.equal(log.confirmedEnd, 6);
  assert.deepEqual(texts(), ['first', 'second', 'third', 'fourth', 'fifth']);
  assert.deepEqual(warnings, []);
});

test('fault: A flipped bit, or a missing segment, in confirmed data: damage that a later frame knows was synced is corruption, and nothing is cut off', (t) => {
  const { directory, path } = crashedLog(t);
  flipBit(path, 'second');
  const before = readFileSync(path);
  assert.throws(() => openLog(t, directory), {
    code: 'CORRUPT_DATA',
    message: /\.seg is damaged.*sequences 2 to 2/,
  });
  assert.deepEqual(readFileSync(path), before);
});

test('after a clean close, no flipped byte of a message frame passes for a torn tail', (t) => {
  const directory = tempDir(t);
  const { log, confirm } = openLog(t, directory);
  confirm('first', 'second');
  const { sizeBytes, path } = log.file;
  log.close();
  for (let offset = HEADER_BYTES; offset < sizeBytes; offset++) {
    flipBit(path, offset);
    assert.throws(() => openLog(t, directory), { code: 'CORRUPT_DATA' }, `byte ${offset}`);
    flipBit(path, offset);
  }
});

test("damage to a segment's only frame, which holds the log's stamps, does not pass for a torn tail", (t) => {
  const directory = tempDir(t);
  const { log, confirm } = openLog(t, directory);
  confirm('first');
  log.seal();
  const path = segmentIn(directory, 2);
  const refusal = { code: 'CORRUPT_DATA', message: /2\.seg is damaged at byte 96.*sequences from 2 on/ };
  flipBit(path, 'reserved');
  assert.throws(() => openLog(t, directory), refusal);
  truncateSync(path, HEADER_BYTES);
  assert.throws(() => openLog(t, directory), refusal);
});

test('a clean close after a crash records that the recovered tail is synced', (t) => {
  const { directory, path } = crashedLog(t);
  openLog(t, directory).log.close();
  flipBit(path, 'fifth');
  assert.throws(() => openLog(t, directory), { code: 'CORRUPT_DATA', message: /sequences 5 to 5/ });
});

test('fault: Crash while rolling, compressing, expiring or destroying: a segment that a crash left half made is removed', (t) => {
  const { directory } = crashedLog(t);
  const before = readdirSync(directory);
  writeFileSync(segmentIn(directory, 6, 'seg.tmp'), 'RINGS');
  assert.equal(openLog(t, directory).confirm('sixth'), 6);
  assert.deepEqual(readdirSync(directory), before);
});

test('guarantee 3: sequences go on after every message has been deleted', (t) => {
  const { directory } = crashedLog(t);
  const { log } = openLog(t, directory);
  log.seal();
  log.gone.add(1, log.end);
  log.reclaim(log.spentSegments());

  const { confirm, texts } = openLog(t, directory);
  assert.equal(confirm('sixth'), 6);
  assert.deepEqual(texts(), ['sixth']);
});
