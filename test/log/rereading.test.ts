import assert from 'node:assert/strict';
import { test } from 'node:test';
import { rereading } from '../../engine/log/rereading.js';

const isWhole = (text) => text === 'whole';

test('what looks like damage only for a moment is not believed', async () => {
  const readings = [() => assert.fail('vanished'), () => 'half', () => 'whole'];
  assert.equal(await rereading(() => readings.shift()(), isWhole), 'whole');
});

test('damage that stays is believed', async () => {
  assert.equal(await rereading(() => 'half', isWhole), 'half');
  await assert.rejects(
    rereading(() => assert.fail('vanished')),
    /vanished/,
  );
});
