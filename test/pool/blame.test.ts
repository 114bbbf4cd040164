import assert from 'node:assert/strict';
import { range, sorted, testOnPool } from '../client/consume/scene.js';
import { readValues } from '../stores/local/station/helpers.js';
import { until } from '../helpers/until.js';
import { fixture } from './fixture.js';
import { startMoody } from './moody.js';

const ONE_THREAD = { threads: 1 };
const CARELESS = { stationName: 'other', consumerName: 'careless' };

/** Opens the gate, which ends the thread, while a message that has one delivery is running there. */
async function assertBystanderIsSpared(scene) {
  await scene.send([{ id: 'bystander', steps: ['hangUntilGate'] }]);
  const consumer = await scene.start({ maxMsgDeliveries: 1 });
  await until(() => scene.started('workers').length === 1);
  scene.openGate();
  await consumer.idle();
  assert.deepEqual(await scene.letters(), []);
  assert.deepEqual(
    scene.deliveries().filter((delivery) => delivery.startsWith('bystander')),
    ['bystander#1', 'bystander#1'],
  );
}

testOnPool(
  "a message is not charged for another consumer's forgotten promise",
  async (scene) => {
    await scene.send([{ id: 1, steps: ['forgetRejection'] }], 'other');
    await (await scene.start(CARELESS)).idle();
    await assertBystanderIsSpared(scene);
  },
  ONE_THREAD,
);

testOnPool(
  'a message is not charged for the forgotten promise of a consumer that has left the thread',
  async (scene) => {
    await scene.send([{ id: 1, steps: ['forgetRejection'] }], 'other');
    await scene.drain(CARELESS);
    await assertBystanderIsSpared(scene);
  },
  ONE_THREAD,
);

testOnPool(
  'a message is not charged for the forgotten promise of the one before it',
  async (scene) => {
    await scene.send([{ id: 1, steps: ['forgetRejection'] }]);
    await scene.send([{ id: 2, steps: ['hangUntilGate'] }]);
    const consumer = await scene.start({ maxMsgDeliveries: 1 });
    await scene.untilStarted(2);
    scene.openGate();
    await consumer.idle();
    assert.deepEqual([scene.deliveries(), await scene.letters()], [['1#1', '2#1', '2#1'], []]);
  },
  ONE_THREAD,
);

testOnPool(
  "a message is not charged for a timer from another module's setup",
  async (scene) => {
    const { setMood } = await startMoody(scene, 'leavingTimer', CARELESS);
    setMood('well');
    await assertBystanderIsSpared(scene);
  },
  ONE_THREAD,
);

testOnPool(
  'of two idle consumers, the one whose timer keeps ending the thread is ended, though it came first',
  async (scene) => {
    const { consumer: careless, errors } = await startMoody(scene, 'leavingTimer', CARELESS);
    const consumer = await scene.start();
    let hasEnded = false;
    consumer.done.catch(() => (hasEnded = true));
    scene.openGate();
    await until(() => errors.length > 0 || hasEnded);
    assert.equal(hasEnded, false);
    assert.match(errors[0].message, /moody\.js ends its thread before it has handled any message/);
    await careless.stop();
    await scene.send([1]);
    await consumer.idle();
    assert.deepEqual(scene.deliveries(), ['1#1']);
  },
  ONE_THREAD,
);

testOnPool(
  'a module that is loading is not blamed for the timer of one that has left the thread',
  async (scene) => {
    await (await startMoody(scene, 'leavingTimer', CARELESS)).consumer.stop();
    const { consumer } = await startMoody(scene, 'openingGate');
    await scene.send([1]);
    await consumer.idle();
    assert.deepEqual(scene.deliveries(), ['1#1']);
  },
  ONE_THREAD,
);

for (const name of ['quick', 'slow', 'awaiting']) {
  testOnPool(
    `a function that forgets a rejecting promise gets through its messages, each once (${name})`,
    async (scene) => {
      const { broker, station } = scene;
      const module = fixture('forgetful.js');
      await broker.attachFunction({ stationName: 'jobs', name, module, export: name, asJson: true });
      const producer = await broker.producer({ stationName: 'jobs' });
      await producer.produceBatch(range(1, 3).map((message) => ({ message })));
      await until(async () => (await station.stats()).functions[0].lag === 0);
      const dead = (await station.deadLetters()).map(({ data }) => Number(data));
      assert.deepEqual(sorted([...(await readValues(station)), ...dead]), [1, 2, 3]);
      assert.ok(dead.every((value) => value === 2));
    },
    ONE_THREAD,
  );
}
