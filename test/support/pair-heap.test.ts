import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { PairHeap } from '../../engine/support/pair-heap.js';
import { holds, longList } from '../helpers/property.js';

const byRankThenValue = (a, b) => a[0] - b[0] || a[1] - b[1];

test('a PairHeap gives pairs in order of rank, and then of value', () => {
  holds([longList(fc.option(fc.tuple(fc.nat(8), fc.maxSafeNat()), { freq: 3 }), 100)], (steps) => {
    const heap = new PairHeap();
    const model = [];
    for (const pair of steps) {
      if (pair) {
        heap.push(...pair);
        model.push(pair);
        model.sort(byRankThenValue);
      } else if (model.length > 0) assert.deepEqual([heap.topRank, heap.pop()], model.shift());
      assert.deepEqual([heap.size, heap.topRank], [model.length, model[0]?.[0] ?? Infinity]);
    }
  });
});

test('a PairHeap keeps its order while it grows and shrinks', () => {
  const heap = new PairHeap();
  const pairs = Array.from({ length: 20_000 }, (_, value) => [(value * 7919) % 1009, value]);
  for (const pair of pairs) heap.push(...pair);
  assert.deepEqual(
    pairs.map(() => [heap.topRank, heap.pop()]),
    pairs.toSorted(byRankThenValue),
  );
});
