import assert from 'node:assert/strict';
import { test } from 'node:test';
import { KeyedQueue } from '../../../engine/broker/groups/lanes/keyed-queue.js';
import { PairHeap } from '../../../engine/support/pair-heap.js';

void test('runs that are cut short again and again leave no pile of candidates', (t) => {
  const count = 100;
  const end = count + 1;
  const push = t.mock.method(PairHeap.prototype, 'push');
  const queue = new KeyedQueue([[1, end]], () => ({ sequence: 1, end }));
  for (let first = 1; first < count; first++) {
    const run = queue.take({ max: end - first, maxFresh: count, end, serial: false });
    assert.deepEqual([run.first, run.count], [first, end - first]);
    queue.giveBack(first + 1, end);
    queue.done(first, first + 1);
    assert.equal(push.mock.calls[0]?.this.size, count - first);
    push.mock.resetCalls();
  }
});
