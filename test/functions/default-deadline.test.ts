import assert from 'node:assert/strict';
import { test } from 'node:test';
import { PipelineSetup } from '../../engine/api/pipeline-setup.js';

test('a function has 30 minutes for a message, unless it is given another time', async () => {
  const attached = [];
  const station = { attachFunction: ({ maxAckTimeMs }) => attached.push(maxAckTimeMs) };
  const setup = new PipelineSetup({}, { openStation: () => station }, { prove() {} });
  const options = { stationName: 'orders', name: 'slow', module: import.meta.url };
  await setup.attachFunction(options);
  await setup.attachFunction({ ...options, maxAckTimeMs: 50 });
  assert.deepEqual(attached, [1_800_000, 50]);
});
