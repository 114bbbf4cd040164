import assert from 'node:assert/strict';
import { range, sorted, testOnPool } from '../client/consume/scene.js';
import { until } from '../helpers/until.js';

const endedIds = (scene) => sorted(scene.events('end').map(({ id }) => id));

/** Has three messages running when the last of them ends their thread, and then waits until one runs in quarantine. */
async function enterQuarantine(scene) {
  await scene.send(range(1, 3).map((id) => ({ id, steps: [id === 3 ? 'crashInCompany' : 'wait'] })));
  const consumer = await scene.start({ parallelism: 3, maxMsgDeliveries: 1 });
  await scene.untilStarted(4);
  return consumer;
}

async function assertEachEndedOnce(scene) {
  assert.deepEqual([endedIds(scene), await scene.letters()], [[1, 2, 3], []]);
  assert.ok(scene.events('start').every(({ delivery }) => delivery === 1));
}

const testInQuarantine = (name, body) =>
  testOnPool(name, async (scene) => body(scene, await enterQuarantine(scene)), { threads: 1 });

testInQuarantine('suspects run one at a time, and then their consumer goes on', async (scene, consumer) => {
  await scene.letOthersPass();
  assert.equal(scene.started().length, 4);
  scene.openGate();
  await consumer.idle();
  await assertEachEndedOnce(scene);
  await scene.send([4]);
  await consumer.idle();
  assert.equal(new Set(scene.events('start').map(({ threadId }) => threadId)).size, 3);
});

for (const way of ['stop', 'destroy']) {
  testInQuarantine(
    `${way} lets the running suspect finish, and hands the others back`,
    async (scene, consumer) => {
      const stopped = consumer[way]();
      await scene.letOthersPass();
      scene.openGate();
      await Promise.all([stopped, consumer.done]);
      assert.equal(endedIds(scene).length, 1);
      await scene.drain();
      await assertEachEndedOnce(scene);
    },
  );
}

testInQuarantine('pause holds the suspects until resume', async (scene, consumer) => {
  await consumer.pause();
  scene.openGate();
  await until(() => endedIds(scene).length === 1);
  await scene.letOthersPass();
  assert.equal(scene.started().length, 4);
  await consumer.resume();
  await consumer.idle();
  await assertEachEndedOnce(scene);
});

testInQuarantine('a seek past the suspects drops those that wait', async (scene, consumer) => {
  await scene.send([4]);
  await consumer.seek({ sequence: 4 });
  scene.openGate();
  await consumer.idle();
  assert.deepEqual(scene.started().slice(4), [4]);
});

testInQuarantine('a seek back delivers the suspects afresh', async (scene, consumer) => {
  await consumer.seek({ sequence: 1 });
  scene.openGate();
  await consumer.idle();
  assert.deepEqual([sorted(scene.started().slice(4)), await scene.letters()], [[1, 2, 3], []]);
});

testInQuarantine('close leaves the suspects for the next opening, uncharged', async (scene, consumer) => {
  await scene.broker.close({ timeoutMs: 20 });
  await consumer.done;
  await scene.connect();
  const messages = await (await scene.consumer()).fetch();
  assert.deepEqual(
    messages.map((message) => message.getDeliveryCount()),
    [1, 1, 1],
  );
});

testInQuarantine('destroying the station ends a consumer that is in quarantine', async (scene, consumer) => {
  await scene.station.destroy();
  await assert.rejects(consumer.done, { code: 'STATION_DESTROYED' });
  scene.openGate();
  await consumer.stop();
  assert.equal(scene.started().length, 4);
});

testOnPool(
  'messages whose thread dies while their consumer is stopping go to its next start',
  async (scene) => {
    await scene.send([
      { id: 1, steps: ['hangUntilGate'] },
      { id: 2, steps: ['waitThenExit'] },
    ]);
    const consumer = await scene.start({ parallelism: 2 });
    await scene.untilStarted(2);
    const stopped = consumer.stop();
    const ids = [];
    await consumer.consume((message) => void ids.push(message.getDataAsJson().id));
    await scene.letOthersPass();
    scene.openGate();
    await stopped;
    await until(() => ids.length === 2, 10_000);
    assert.deepEqual(sorted(ids), [1, 2]);
  },
  { threads: 1 },
);
