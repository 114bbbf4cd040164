import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { IdWindow } from '../../../../engine/stores/local/appending/id-window.js';
import { frameOf } from '../../../frame/frame-of.js';
import { holds, longList } from '../../../helpers/property.js';

const idsUpTo = (count) => frameOf(Array.from({ length: count }, (_, row) => ({ id: `é${row}` }))).ids;

test('an IdWindow finds exactly the ids that have not expired or been taken back, though hashes collide', () => {
  const ids = idsUpTo(150);
  const step = fc.record({ row: fc.nat(149), isTakenBack: fc.nat(9).map((die) => die === 0) });
  const check = (steps, windowMs) => {
    const window = new IdWindow();
    const addedAtMs = new Map();
    steps.forEach(({ row, isTakenBack }, nowMs) => {
      const [hash, sinceMs] = [row % 11, nowMs - windowMs];
      window.expire(sinceMs);
      const entry = window.find(ids, row, hash, sinceMs);
      assert.equal(entry >= 0, addedAtMs.get(row) > sinceMs);
      if (entry >= 0) {
        assert.deepEqual(
          [window.partitionOf(entry), window.sequenceOf(entry)],
          [row, 2 ** 40 + addedAtMs.get(row)],
        );
        return;
      }
      window.add(ids, row, hash, nowMs, row, 2 ** 40 + nowMs);
      if (isTakenBack) window.shrinkTo(window.size - 1);
      else addedAtMs.set(row, nowMs);
    });
  };
  holds([longList(step, 500), fc.integer({ min: 1, max: 300 })], check, 50);
});

test('an IdWindow keeps its newest ids when it shrinks', () => {
  const ids = idsUpTo(4000);
  const window = new IdWindow();
  const rows = Array.from({ length: 4000 }, (_, row) => row);
  for (const row of rows) window.add(ids, row, window.hashOf(ids, row), row, 1, row);
  window.expire(3989);
  assert.equal(window.size, 10);
  assert.deepEqual(
    rows.filter((row) => window.find(ids, row, window.hashOf(ids, row), -1) >= 0),
    rows.slice(3990),
  );
});
