import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sequenceOf, sizeOf } from '../../engine/frame/envelope.js';
import { DiskVolume } from '../../engine/log/disk-volume.js';
import { decodeHeader, HEADER_BYTES } from '../../engine/log/file-header.js';
import { judgeTail, scanFrames } from '../../engine/log/frame-scan.js';
import { JournalFile } from '../../engine/log/journal-file.js';
import { verifySpan } from '../../engine/log/span.js';
import { machineWith, runOn } from '../simulation/machine.ts';
import { Random } from '../simulation/random.ts';
import { fuzz, limitAllocations } from './cases.ts';
import { damagedFiles } from './damage.ts';
import { boundariesIn, mutate } from './mutations.ts';
import { readEverything } from './reading.ts';
import { directoryOf, specimen } from './specimen.ts';

const FAULT = 'fault: A flipped bit, or a missing segment, in confirmed data';
const LIMIT_BYTES = 1024 * 1024;
const fileMatching = (pattern) => [...specimen.files].find(([path]) => pattern.test(path));

test('fault: Corrupt length: mutated frames are refused or read exactly, and nothing large is allocated', async (t) => {
  const checkAllocations = limitAllocations(t, LIMIT_BYTES);
  const [path, original] = fileMatching(/events\/2\/0+13\.seg$/);
  const [logId, base] = decodeHeader('segment', original, path);
  const sizeBytes = original.length - HEADER_BYTES;
  const to = sequenceOf(original, boundariesIn(original).at(-2)) + 1;
  const span = { source: path, logId, offset: HEADER_BYTES, sizeBytes, compressed: false, from: base, to };
  verifySpan(span, original.subarray(HEADER_BYTES));

  await fuzz(t, 2000, (random, note) => {
    const { damaged, how } = mutate(random, original);
    note(how);
    const end = scanFrames(damaged, HEADER_BYTES, logId, base, (at) =>
      assert.ok(
        original.includes(damaged.subarray(at, at + sizeOf(damaged, at))),
        'a changed frame is accepted',
      ),
    );
    const stored = damaged.subarray(HEADER_BYTES, original.length);
    if (!stored.equals(original.subarray(HEADER_BYTES)))
      assert.throws(() => verifySpan(span, stored), { code: 'CORRUPT_DATA' });
    const { kind } = judgeTail(damaged, end, logId);
    checkAllocations();
    return kind;
  });
});

test('fault: Torn group state: a mutated journal gives its saves up to some point, each of them whole', async (t) => {
  const checkAllocations = limitAllocations(t, LIMIT_BYTES);
  const [path, original] = fileMatching(/journal$/);
  const entriesOf = (bytes, random) =>
    runOn(machineWith([[path, bytes]], random), () => {
      const entries = [];
      try {
        new JournalFile(new DiskVolume(), path).recover((entry) => entries.push(entry));
      } catch (error) {
        if (error.code !== 'NEWER_FORMAT') throw error;
      }
      return entries.join('\n');
    });
  const wholeStates = new Set();
  for (const end of boundariesIn(original))
    wholeStates.add(await entriesOf(original.subarray(0, end), new Random(1)));
  assert.ok(wholeStates.size > 3);

  await fuzz(t, 150, async (random, note) => {
    const { damaged, how } = mutate(random, original);
    note(how);
    const entries = await entriesOf(damaged, random);
    assert.ok(wholeStates.has(entries), 'the entries are no state that was saved');
    checkAllocations();
    return entries === [...wholeStates].at(-1) ? 'last state' : 'earlier state';
  });
});

for (const [what, pattern, cases] of [
  ['plain segment', /events.*\.seg$/, 30],
  ['compressed segment', /events.*\.segz$/, 15],
  ['index', /events.*\.idx$/, 10],
  ['station, schemas, journal or lock file', /(events\/station|schemas|journal|lock)$/, 20],
]) {
  test(`${FAULT}: a mutated ${what} gives an error or the right data`, async (t) => {
    const checkAllocations = limitAllocations(t, LIMIT_BYTES);
    await fuzz(t, cases, async (random, note) => {
      const outcome = await readEverything(damagedFiles(random, note, pattern, 1), random);
      checkAllocations();
      return outcome;
    });
  });
}

// Kinds of damage that the mutations reach only rarely, in full.
const [SEALED, ACTIVE] = [13, 25].map((base) => `${directoryOf('2')}/${String(base).padStart(16, '0')}.seg`);

async function assertRefused(...changed) {
  assert.equal(await readEverything(new Map([...specimen.files, ...changed]), new Random(1)), 'refused');
}

test(`${FAULT}: intact frames in the wrong order are refused`, async () => {
  const bytes = specimen.files.get(SEALED);
  const boundaries = boundariesIn(bytes);
  for (let index = 2; index + 2 < boundaries.length; index++) {
    const [first, second, end] = boundaries.slice(index);
    const parts = [[0, first], [second, end], [first, second], [end]];
    await assertRefused([SEALED, Buffer.concat(parts.map((range) => bytes.subarray(...range)))]);
  }
});

test(`${FAULT}: damage that moves the later frames does not pass for a torn tail`, async () => {
  const bytes = specimen.files.get(ACTIVE);
  for (let shift = 1; shift < 8; shift++)
    await assertRefused([ACTIVE, Buffer.concat([bytes.subarray(0, 300), bytes.subarray(300 + shift)])]);
});

test(`${FAULT}: an index is not rebuilt from a segment that is cut short between two frames`, async () => {
  const bytes = specimen.files.get(SEALED);
  const indexHeader = specimen.files.get(`${SEALED}.idx`).subarray(0, 100);
  for (const end of boundariesIn(bytes).slice(1, -1))
    await assertRefused([SEALED, bytes.subarray(0, end)], [`${SEALED}.idx`, indexHeader]);
});
