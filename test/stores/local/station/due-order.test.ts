import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { DueOrder, isAfter } from '../../../../engine/stores/local/partitions/due-order.js';
import { holds, longList } from '../../../helpers/property.js';

test('a DueOrder that is refilled from the log releases every message once, soonest first', () => {
  holds([longList(fc.integer({ min: 1, max: 20 }), 60), fc.constantFrom(2, 5, 16)], (timesMs, maxSize) => {
    const log = timesMs.map((timeMs, index) => ({ timeMs, sequence: index + 1 }));
    const released = [];
    let order;
    do {
      order = new DueOrder(maxSize);
      const last = released.at(-1) ?? { timeMs: 0, sequence: 0 };
      for (const { timeMs, sequence } of log)
        if (isAfter(timeMs, sequence, last)) order.offer(timeMs, sequence);
      const countBefore = released.length;
      while (order.nextTimeMs !== Infinity) released.push(order.pop());
      assert.ok(released.length - countBefore <= maxSize);
    } while (order.needsRefill);
    assert.deepEqual(
      released,
      log.toSorted((a, b) => a.timeMs - b.timeMs),
    );
  });
});
