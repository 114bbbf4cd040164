import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { PagedMap } from '../../engine/support/paged-map.js';

test('a paged map holds what a Map holds, also for keys above 2³²', () => {
  const keys = fc
    .tuple(fc.constantFrom(0, 2 ** 32, 2 ** 50), fc.nat(200))
    .map(([base, offset]) => base + offset);
  const property = fc.property(fc.array(keys, { maxLength: 500, size: 'max' }), (toggled) => {
    const [paged, plain] = [new PagedMap(), new Map()];
    for (const [index, key] of toggled.entries()) {
      if (plain.delete(key)) paged.delete(key);
      else paged.add(key, plain.set(key, index).get(key));
    }
    for (const key of toggled) assert.equal(paged.get(key), plain.get(key));
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});
