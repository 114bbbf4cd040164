import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startProgram } from '../helpers/program.js';

test('guarantee 11: memory does not grow with the stations that have been destroyed', async (t) => {
  const { stdout, stderr } = await startProgram(t, new URL('./fixtures/passing-stations.js', import.meta.url))
    .exited;
  assert.equal(stderr, '');
  // Their rings alone come to 20,000 MiB.
  assert.ok(Number.parseInt(stdout, 10) < 500, `it grew by ${stdout.trim()} MiB`);
});
