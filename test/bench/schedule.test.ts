import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseOptions } from '../../bench/harness/options.js';
import { schedule } from '../../bench/harness/schedule.js';
import { scenarios } from '../../bench/scenarios/index.js';

const matrixWith = (...flags) => schedule(parseOptions(['--scenario', 'matrix', ...flags], scenarios))[0];
const namesOf = ({ contenders }) => contenders.map(({ name }) => name);

test('--only can choose each cell of the matrix alone', () => {
  for (const name of namesOf(matrixWith())) {
    assert.deepEqual(namesOf(matrixWith('--only', name.replace('Ringstation ', ''))), [name]);
  }
});

test('--only takes a part of a name too, and refuses one that is in none', () => {
  assert.deepEqual(namesOf(matrixWith('--only', 'CLI tail at')), [
    'Ringstation CLI tail at 16 B',
    'Ringstation CLI tail at 4 MiB',
  ]);
  assert.throws(() => matrixWith('--only', 'kafka'), /"kafka" is in no contender's name/);
});

test('ten times the volume is one round of ten times the messages, after the same warm-up', () => {
  const [usual, tenfold] = [matrixWith(), matrixWith('--volume', '1000')];
  assert.deepEqual([usual.rounds, tenfold.rounds], [3, 1]);
  assert.deepEqual(
    tenfold.contenders.map(({ messages, warmUpMessages }) => [messages, warmUpMessages]),
    usual.contenders.map(({ messages, warmUpMessages }) => [messages * 10, warmUpMessages]),
  );
});
