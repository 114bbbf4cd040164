import assert from 'node:assert/strict';
import { test } from 'node:test';
import { figuresOf } from '../../../engine/http/dashboard/live/figures.js';
import { KEPT_SECONDS, Timeline } from '../../../engine/http/dashboard/live/history.js';

function replyAt(seconds, { produced = 0, lag = 0, missed = 0, activeMs = 0 }) {
  const station = {
    name: 'orders',
    produced,
    groups: [{ name: 'billing', lag, missed }],
    functions: [],
    sinks: [],
  };
  const threads = [{ id: 7, activeMs, idleMs: seconds * 1000 - activeMs }];
  return { timeMs: seconds * 1000, stations: [station], unavailable: [], pool: { size: 2, threads } };
}

test('rates come from two replies, and what a group has missed is not consumed', () => {
  const first = figuresOf(replyAt(10, { produced: 1000, lag: 50, activeMs: 100 }), undefined);
  assert.deepEqual([first.produceRate, first.consumeRate, first.groupLag], [undefined, undefined, 50]);

  const second = figuresOf(replyAt(12, { produced: 1600, lag: 150, missed: 100, activeMs: 1100 }), first);
  assert.deepEqual([second.produceRate, second.consumeRate, second.groupLag], [300, 200, 150]);
  assert.deepEqual([second.pool.threads[0].busy, second.pool.busy], [0.5, 0.25]);
});

test('a station that is made anew has no negative rate', () => {
  const figures = figuresOf(replyAt(2, { produced: 5 }), figuresOf(replyAt(1, { produced: 900 }), undefined));
  assert.deepEqual([figures.produceRate, figures.consumeRate], [0, 0]);
});

test('a timeline is bounded, breaks at a gap, and stays in order when the clock is set back', () => {
  const timeline = new Timeline(['value']);
  for (let second = 1; second <= 1000; second++) timeline.add(second * 1000, { value: second });
  assert.equal(timeline.seconds.length, KEPT_SECONDS + 1);

  timeline.add(1060_000, { value: 1 });
  assert.deepEqual(timeline.columns.value.slice(-3), [1000, null, 1]);
  timeline.add(900_000, { value: 2 });
  assert.deepEqual([timeline.seconds, timeline.columns.value], [[900], [2]]);
});
