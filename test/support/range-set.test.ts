import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { RangeSet, skipOver } from '../../engine/support/range-set.js';
import { sorted } from '../helpers/lists.js';
import { holds, integersIn, longList, rangesUpTo } from '../helpers/property.js';

function checkAgainstSet(initial, changes, [from, to]) {
  const set = new RangeSet(initial);
  const model = new Set(integersIn(initial));
  for (const [method, range] of changes) {
    const sizeBefore = model.size;
    for (const value of integersIn([range])) model[method === 'add' ? 'add' : 'delete'](value);
    assert.equal(set[method](...range), Math.abs(model.size - sizeBefore));
  }

  assert.deepEqual(integersIn(set), sorted(model));
  assert.equal(set.size, model.size);
  const starts = [...model].filter((value) => !model.has(value - 1));
  assert.deepEqual([set.rangeCount, [...set].length], [starts.length, starts.length]);

  const asked = integersIn([[from, to]]);
  const [present, absent] = [true, false].map((has) => asked.filter((value) => model.has(value) === has));
  assert.deepEqual(integersIn(set.within(from, to)), present);
  assert.deepEqual(integersIn(set.gaps(from, to)), absent);
  assert.equal(set.covers(from, to), absent.length === 0);
  assert.equal(set.has(from), model.has(from));
}

const changesOf = (ranges) => longList(fc.tuple(fc.constantFrom('add', 'remove'), ranges), 40);

test('a RangeSet behaves as a set of integers', () => {
  holds([fc.constant([]), changesOf(rangesUpTo(60, 10)), rangesUpTo(60, 20)], checkAgainstSet);
});

test('a RangeSet of many blocks behaves as a set of integers', () => {
  const initial = Array.from({ length: 1000 }, (_, index) => [3 * index + 1, 3 * index + 2]);
  const changes = changesOf(fc.oneof({ arbitrary: rangesUpTo(3000, 4), weight: 9 }, rangesUpTo(3000, 900)));
  holds([fc.constant(initial), changes, rangesUpTo(3000, 1000)], checkAgainstSet, 30);
});

test('a RangeSet is exact beyond 32 bits', () => {
  const set = new RangeSet([[1, Number.MAX_SAFE_INTEGER]]);
  assert.equal(set.remove(2 ** 32, 2 ** 32 + 1), 1);
  assert.equal(set.firstAbsent(1), 2 ** 32);
  assert.equal(set.remove(2 ** 40, Infinity), Number.MAX_SAFE_INTEGER - 2 ** 40);
  assert.equal(set.size, 2 ** 40 - 2);
});

test('skipOver gives the integer after a count, or after the last', () => {
  const set = new RangeSet([[5, 9]]);
  set.remove(7, 8);
  assert.deepEqual(
    [0, 1, 2, 3, 4].map((count) => skipOver(set, count)),
    [5, 6, 7, 9, 9],
  );
});
