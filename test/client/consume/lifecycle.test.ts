import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { range, sorted, testEverywhere, testInBothPlaces } from './scene.js';

testEverywhere('a paused consumer starts nothing until it resumes', async (scene) => {
  await scene.send(range(1, 300).map((id) => ({ id, steps: id === 200 ? ['wait'] : [] })));
  const consumer = await scene.start();
  await scene.untilStarted(200);
  await consumer.pause();
  scene.openGate();
  await scene.letOthersPass();
  await scene.broker.idle();
  assert.deepEqual(scene.started(), range(1, 200));
  await consumer.resume();
  await consumer.idle();
  assert.deepEqual(scene.started(), range(1, 300));
});

const INTERRUPTIONS = {
  'pause and resume': async (_, consumer) => (await consumer.pause(), consumer.resume()),
  'unawaited pause and resume': (_, consumer) => Promise.all([consumer.pause(), consumer.resume()]),
  'unawaited stop and consume': (scene, consumer) => Promise.all([consumer.stop(), scene.run(consumer)]),
};

for (const [name, interrupt] of Object.entries(INTERRUPTIONS)) {
  testInBothPlaces(
    `fault: Pause and resume, repeatedly, at parallelism 1: ${name} never overlaps two handlers`,
    async (scene) => {
      await scene.send(range(1, 100).map((id) => ({ id, steps: ['pause'] })));
      const consumer = await scene.start();
      for (let round = 0; round < 25; round++) {
        await interrupt(scene, consumer);
        await nextTurn();
      }
      await consumer.idle();
      assert.equal(scene.peak(), 1);
      assert.deepEqual(sorted(scene.started()), range(1, 100));
    },
  );
}

testEverywhere('stop waits for the running handler, and consume may follow', async (scene) => {
  await scene.send([{ id: 1, steps: ['wait'] }, 2, 3]);
  const consumer = await scene.start();
  await scene.untilStarted(1);
  const endedAtStop = consumer.stop().then(() => scene.events('end').map(({ id }) => id));
  await scene.letOthersPass();
  scene.openGate();
  assert.equal((await endedAtStop)[0], 1);
  await consumer.done;
  await scene.run(consumer);
  await consumer.idle();
  assert.deepEqual(scene.deliveries(), ['1#1', '2#1', '3#1']);
});

testInBothPlaces('destroy does not wait, and the running handler still acks', async (scene) => {
  await scene.send([1, { id: 2, steps: ['wait'] }, 3]);
  const consumer = await scene.start();
  await scene.untilStarted(2);
  await consumer.destroy();
  await assert.rejects(scene.run(consumer), { code: 'CLOSED' });
  scene.openGate();
  await consumer.done;
  await scene.drain();
  assert.deepEqual(scene.deliveries(), ['1#1', '2#1', '3#1']);
});

testInBothPlaces('a destroyed consumer refuses every call by name', async (scene) => {
  const consumer = await scene.start();
  await consumer.destroy();
  await consumer.done;
  await scene.letOthersPass();
  for (const call of ['fetch', 'pause', 'resume', 'idle'])
    await assert.rejects(consumer[call](), { code: 'CLOSED' }, call);
  await assert.rejects(consumer.seek({ sequence: 1 }), { code: 'CLOSED' });
});

testInBothPlaces('a consumer receives in one way at a time', async (scene) => {
  const consumer = await scene.start();
  await assert.rejects(scene.run(consumer), { code: 'CONSUMER_BUSY' });
  await assert.rejects(consumer.fetch(), { code: 'CONSUMER_BUSY' });
  await scene.send([1]);
  await consumer.idle();
  assert.deepEqual(scene.started(), [1]);
});

for (const [code, remove] of Object.entries({
  GROUP_DELETED: (station) => station.deleteGroup('workers'),
  STATION_DESTROYED: (station) => station.destroy(),
})) {
  testInBothPlaces(`done and idle reject with ${code}`, async (scene) => {
    await scene.send([{ id: 1, steps: ['wait'] }]);
    const consumer = await scene.start();
    await scene.untilStarted(1);
    const rejections = [consumer.done, consumer.idle()].map((promise) => assert.rejects(promise, { code }));
    await remove(scene.station);
    await Promise.all(rejections);
  });
}
