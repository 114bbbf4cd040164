import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Progress } from '../../../engine/broker/groups/lanes/progress.js';
import { holds, integersIn, longList, rangesUpTo } from '../../helpers/property.js';
import { sorted } from '../../helpers/lists.js';
import { memorySection } from './memory-section.js';

const stateOf = (progress) => ({
  settled: integersIn(progress.settled),
  failures: new Map(integersIn(progress.failed).map((sequence) => [sequence, progress.failureOf(sequence)])),
});

const action = fc.oneof(
  { arbitrary: fc.constantFrom('settle', 'fail', 'save'), weight: 6 },
  fc.constantFrom('unsettle', 'spend', 'refund'),
);

test('a restored Progress has what was settled or spent, and the failures of the rest', () => {
  holds([longList(fc.tuple(action, rangesUpTo(80, 3)), 120)], (steps) => {
    const section = memorySection();
    const progress = new Progress(section, 'key', []);
    const [settled, spent, failures] = [new Set(), new Set(), new Map()];
    const inModel = {
      settle: (sequence) => (settled.add(sequence), spent.delete(sequence), failures.delete(sequence)),
      unsettle: (sequence) => (settled.delete(sequence), failures.delete(sequence)),
      spend: (sequence) => spent.add(sequence),
      refund: (sequence) => spent.delete(sequence),
    };
    steps.forEach(([name, [from, to]], step) => {
      if (name === 'save') {
        section.save();
        assert.deepEqual(stateOf(new Progress(section, 'key')), {
          settled: sorted(new Set([...settled, ...spent])),
          failures: new Map([...failures].filter(([sequence]) => !spent.has(sequence))),
        });
      } else if (name !== 'fail') {
        progress[name](from, to);
        for (const sequence of integersIn([[from, to]])) inModel[name](sequence);
      } else if (!settled.has(from)) {
        failures.set(from, { deliveries: step, dueAtMs: to, delayMs: from, crashes: to - from });
        progress.setFailure(from, failures.get(from));
      }
    });
    assert.deepEqual(stateOf(progress), { settled: sorted(settled), failures });
    const unsettled = integersIn([[1, 100]]).filter((sequence) => !settled.has(sequence));
    assert.equal(progress.floor, unsettled[0]);
    assert.equal(progress.unsettledBefore(40), unsettled.filter((sequence) => sequence < 40).length);
  });
});

test('guarantee 11: the records of a group that keeps up do not pile up', () => {
  const section = memorySection();
  const progress = new Progress(section, 'key', []);
  for (let sequence = 1; sequence <= 100; sequence++) {
    progress.settle(sequence, sequence + 1);
    section.save();
  }
  assert.deepEqual(section.records('key'), [{ settled: [[1, 101]], failures: [], missed: 0 }]);
});

test('a discarded Progress saves nothing more', () => {
  const section = memorySection();
  const progress = new Progress(section, 'key', []);
  section.save();
  progress.discard();
  progress.settle(1, 2);
  section.save();
  assert.deepEqual(section.keys(), []);
});
