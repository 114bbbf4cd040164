import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Alarm, within } from '../../engine/support/time.js';
import { steadyMs } from '../../engine/support/time.js';

const never = new Promise(() => {});

test('an alarm rings at the earliest time asked for, and not before it', async () => {
  const dueMs = steadyMs() + 10.5;
  const rangAtMs = await new Promise((resolve) => {
    new Alarm(() => resolve(steadyMs())).ringWithin(1e9).ringBy(dueMs).ringWithin(1e9);
  });
  assert.ok(rangAtMs >= dueMs);
});

test('an alarm that is cancelled, or set beyond the longest timer, stays silent', async () => {
  const rung = [];
  const alarms = [1, 2 ** 31, Infinity].map((delayMs) =>
    new Alarm(() => rung.push(delayMs)).ringWithin(delayMs),
  );
  alarms[0].cancel();
  await within(10, never);
  for (const alarm of alarms) alarm.cancel();
  assert.deepEqual(rung, []);
});

test('within tells whether the work finished in time, and passes its failure on', async () => {
  assert.equal(await within(Infinity, Promise.resolve()), true);
  assert.equal(await within(1, never), false);
  await assert.rejects(within(1e9, Promise.reject(new Error('failed'))), { message: 'failed' });
});
