import assert from 'node:assert/strict';
import { test } from 'node:test';
import { functionOf } from '../../../engine/api/options/step-options.js';

test('a function has 30 minutes for a message, unless it is given another time', () => {
  const options = { stationName: 'orders', name: 'slow', module: import.meta.url };
  const limitsMs = [options, { ...options, maxAckTimeMs: 50 }].map(
    (given) => functionOf(given).definition.maxAckTimeMs,
  );
  assert.deepEqual(limitsMs, [1_800_000, 50]);
});
