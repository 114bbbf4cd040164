// Kinds of damage that the fuzzers reach only rarely, in full.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Random } from '../simulation/random.ts';
import { boundariesIn } from './mutations.ts';
import { readEverything } from './reading.ts';
import { directoryOf, specimen } from './specimen.ts';

const FAULT = 'fault: A flipped bit, or a missing segment, in confirmed data';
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
