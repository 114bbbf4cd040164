import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../helpers/until.js';
import { MONTH_MS, testEverywhere, testInBothPlaces, testOnBothStorages } from './scene.js';

testEverywhere(
  'guarantee 4: at the deadline the signal aborts, and the message comes again at once',
  async (scene) => {
    await scene.send([{ id: 1, steps: ['awaitAbort', 'awaitAbort'] }]);
    await scene.drain({ maxAckTimeMs: 50, maxMsgDeliveries: 2, retry: { intervalMs: MONTH_MS } });
    assert.deepEqual(scene.deliveries(), ['1#1', '1#2']);
    assert.deepEqual(
      scene.events('abort').map(({ code }) => code),
      ['DEADLINE_EXCEEDED', 'DEADLINE_EXCEEDED'],
    );
    assert.deepEqual(await scene.letters(), ['1#2']);
  },
);

for (const isBatch of [false, true]) {
  testInBothPlaces(`an overdue ${isBatch ? 'batch' : 'call'} gives up its slot`, async (scene) => {
    await scene.send([1, 2, 3, 4].map((id) => ({ id, steps: ['hang', 'hang'] })));
    await scene.drain(
      { maxAckTimeMs: 30, maxMsgDeliveries: 2, batchSize: 2, batchMaxTimeToWaitMs: 10 },
      isBatch,
    );
    assert.deepEqual((await scene.letters()).toSorted(), ['1#2', '2#2', '3#2', '4#2']);
  });
}

testInBothPlaces(
  'extend restarts the deadline, and a message that waits its turn has none',
  async (scene) => {
    await scene.send([{ id: 1, steps: ['keepExtending'] }, 2]);
    await scene.drain({ maxAckTimeMs: 1000 });
    assert.deepEqual(scene.deliveries(), ['1#1', '2#1']);
  },
);

testOnBothStorages('a deadline is not early, and a failure after it changes nothing', async (scene) => {
  await scene.send([1]);
  const startMs = performance.now();
  const [late] = await (await scene.consumer({ maxAckTimeMs: 100 })).fetch();
  await until(() => late.signal.aborted);
  assert.ok(performance.now() - startMs >= 100);
  late.deadLetter('Too late.');
  late.ack();
  await scene.drain();
  assert.deepEqual(scene.deliveries(), ['1#2']);
  assert.deepEqual(await scene.letters(), []);
});

testOnBothStorages('a deadline of a month does not overflow a timer', async (scene) => {
  await scene.send([1]);
  const [message] = await (await scene.consumer({ maxAckTimeMs: MONTH_MS })).fetch();
  await sleep(50);
  assert.equal(message.signal.aborted, false);
});
