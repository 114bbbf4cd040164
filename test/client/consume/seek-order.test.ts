import assert from 'node:assert/strict';
import { testInBothPlaces } from './scene.js';

testInBothPlaces('after a seek, a key waits for its handler that is still running', async (scene) => {
  await scene.send([{ id: 1, key: 'a', steps: ['wait'] }]);
  const consumer = await scene.start({ ordered: 'key', parallelism: 4 });
  await scene.untilStarted(1);
  await consumer.seek({ sequence: 1 });
  await scene.letOthersPass();
  assert.deepEqual(scene.started(), [1]);
  scene.openGate();
  await consumer.idle();
  assert.deepEqual([scene.started(), scene.peak()], [[1, 1], 1]);
});
