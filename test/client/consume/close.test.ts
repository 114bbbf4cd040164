import assert from 'node:assert/strict';
import { idsOf, MONTH_MS, range, sorted, testInBothPlaces, testOnBothStorages, testOnPool } from './scene.js';

testInBothPlaces('close waits for a running handler, which may still produce', async (scene) => {
  await scene.send([{ id: 1, steps: ['waitThenForward'] }, 2]);
  const consumer = await scene.start();
  await scene.untilStarted(1);
  const closings = [scene.broker.close(), scene.broker.close()];
  assert.equal(scene.broker.isConnected(), false);
  scene.openGate();
  await Promise.all([...closings, consumer.done]);
  await scene.restart();
  await scene.drain();
  assert.deepEqual(scene.deliveries(), ['1#1', '2#1']);
  assert.deepEqual(idsOf(await (await scene.broker.station({ name: 'out' })).read()), [1]);
});

async function assertClosedUncharged(scene, step) {
  await scene.send([{ id: 1, steps: [step] }]);
  await scene.start({ maxMsgDeliveries: 1 });
  await scene.untilStarted(1);
  await scene.broker.close({ timeoutMs: 20 });
  await scene.connect();
  const messages = await (await scene.consumer()).fetch();
  assert.deepEqual(
    messages.map((message) => message.getDeliveryCount()),
    [1],
  );
}

testInBothPlaces('at the deadline of close the signal aborts, and no delivery is charged', async (scene) => {
  await assertClosedUncharged(scene, 'awaitAbort');
  assert.deepEqual(
    scene.events('abort').map(({ code }) => code),
    ['CLOSED'],
  );
});

testOnPool('close ends a spinning handler, uncharged', (scene) => assertClosedUncharged(scene, 'spin'));

testInBothPlaces('guarantee 4: closing in mid-flow, again and again, causes no duplicates', async (scene) => {
  await scene.send(range(1, 3000).map((id) => ({ id, steps: id % 20 === 0 ? ['pause'] : [] })));
  for (const count of [1, 500, 1000]) {
    await scene.start({ parallelism: 4 });
    await scene.untilStarted(count);
    await scene.restart();
  }
  await scene.drain();
  assert.deepEqual(sorted(scene.started()), range(1, 3000));
});

testInBothPlaces('close ends a consume that has not started yet', async (scene) => {
  const consumer = await scene.consumer({ parallelism: 2 });
  const started = scene.run(consumer).catch((error) => assert.equal(error.code, 'CLOSED'));
  await scene.broker.close();
  await Promise.all([started, consumer.done]);
  await assert.rejects(scene.consumer(), { code: 'CLOSED' });
});

testOnBothStorages('close ends whatever is waiting for messages', async (scene) => {
  const [fetching, looping] = [await scene.consumer(), await scene.consumer()];
  await scene.send([1]);
  const [held] = await fetching.fetch();
  const fetched = fetching.fetch({ batchMaxTimeToWaitMs: MONTH_MS });
  const looped = looping[Symbol.asyncIterator]().next();
  const idle = assert.rejects(fetching.idle(), { code: 'CLOSED' });
  await scene.broker.close();
  assert.deepEqual(await fetched, []);
  assert.equal((await looped).done, true);
  await idle;
  assert.equal(held.signal.aborted, true);
  held.ack();
});
