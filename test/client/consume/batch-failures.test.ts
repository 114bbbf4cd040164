import assert from 'node:assert/strict';
import { range, sorted, testInBothPlaces } from './scene.js';

const BATCHES = { batchSize: 10, batchMaxTimeToWaitMs: 5 };

const tenWith = (step) =>
  range(1, 10).map((id) => ({ id, key: `key ${id % 2}`, steps: id === 5 ? Array(5).fill(step) : [] }));

async function assertOnlyFifthIsDead(scene) {
  assert.deepEqual(
    (await scene.station.deadLetters()).map(({ sequence }) => sequence),
    [5],
  );
  const batches = scene.events('batch').map(({ ids }) => ids);
  assert.deepEqual(
    batches.findLast((ids) => ids.includes(5)),
    [5],
  );
  const succeeded = batches.filter((ids) => !ids.includes(5)).flat();
  assert.deepEqual(sorted(succeeded), [1, 2, 3, 4, 6, 7, 8, 9, 10]);
  return succeeded;
}

for (const ordered of [false, 'key', 'partition']) {
  for (const maxMsgDeliveries of [1, 4]) {
    testInBothPlaces(
      `one message that always throws is the only dead letter of its batch, with ordered: ${ordered} and maxMsgDeliveries: ${maxMsgDeliveries}`,
      async (scene) => {
        await scene.send(tenWith('throw'));
        await scene.drain({ ...BATCHES, ordered, maxMsgDeliveries }, true);
        const succeeded = await assertOnlyFifthIsDead(scene);
        const lines = {
          false: [],
          partition: [succeeded],
          key: [0, 1].map((key) => succeeded.filter((id) => id % 2 === key)),
        };
        for (const line of lines[String(ordered)]) assert.deepEqual(line, sorted(line));
      },
    );
  }
}

testInBothPlaces('one message that always hangs is the only dead letter of its batch', async (scene) => {
  await scene.send(tenWith('hang'));
  await scene.drain({ ...BATCHES, maxMsgDeliveries: 2, maxAckTimeMs: 300 }, true);
  await assertOnlyFifthIsDead(scene);
});
