import assert from 'node:assert/strict';
import { until } from '../../helpers/until.js';
import { idsOf, MONTH_MS, range, testInBothPlaces, testOnBothStorages, testOnPool } from './scene.js';

const DEADLINE = { maxAckTimeMs: 100 };

const untilOverdue = (scene) => until(() => scene.events('abort').length > 0);
const untilLetters = (scene, count) => until(async () => (await scene.letters()).length === count, 10_000);
const ended = (scene) => scene.events('end').map(({ id }) => id);

/** The first message of the key `a` is overdue until the gate opens. */
const OLD_THEN_NEW = [
  { id: 'old', key: 'a', steps: ['outlast'] },
  { id: 'new', key: 'a' },
];

testInBothPlaces(
  'an overdue call that succeeds settles a message that is waiting for a retry',
  async (scene) => {
    await scene.send([{ id: 1, steps: ['outlast', 'throw'] }]);
    await scene.start({ ...DEADLINE, retry: { intervalMs: MONTH_MS } });
    await scene.untilStarted(2);
    await scene.untilRetrying(1);
    scene.openGate();
    await until(async () => (await scene.group()).lag === 0, 10_000);
    assert.deepEqual(scene.deliveries(), ['1#1', '1#2']);
    assert.deepEqual([(await scene.group()).missed, await scene.letters()], [0, []]);
  },
);

testInBothPlaces(
  'an overdue call that succeeds at the last delivery withdraws the dead letter',
  async (scene) => {
    await scene.send([{ id: 1, steps: ['outlast'] }]);
    await scene.start({ ...DEADLINE, maxMsgDeliveries: 1 });
    await untilLetters(scene, 1);
    scene.openGate();
    await untilLetters(scene, 0);
    await scene.restart();
    assert.deepEqual([(await scene.group()).lag, await scene.letters()], [0, []]);
  },
);

testInBothPlaces('an overdue call that produces is done once its output is stored', async (scene) => {
  await scene.send([{ id: 1, steps: ['outlastThenForward'] }]);
  await scene.start({ ...DEADLINE, maxMsgDeliveries: 1 });
  await untilLetters(scene, 1);
  scene.openGate();
  await untilLetters(scene, 0);
  assert.deepEqual(idsOf(await (await scene.broker.station({ name: 'out' })).read()), [1]);
});

testInBothPlaces('an overdue call that fails leaves its dead letter', async (scene) => {
  await scene.send([{ id: 1, steps: ['waitThenThrow'] }]);
  const consumer = await scene.start({ ...DEADLINE, maxMsgDeliveries: 1 });
  await untilLetters(scene, 1);
  const reported = new Promise((resolve) => consumer.once('error', resolve));
  scene.openGate();
  await reported;
  await consumer.stop();
  assert.deepEqual(await scene.letters(), ['1#1']);
});

testInBothPlaces('a synchronous call that returns after its deadline is done', async (scene) => {
  await scene.send([{ id: 1, steps: ['toil'] }]);
  await scene.start({ maxAckTimeMs: 300, maxMsgDeliveries: 1 });
  await until(() => ended(scene).length === 1);
  await scene.broker.idle();
  await untilLetters(scene, 0);
  assert.deepEqual(scene.deliveries(), ['1#1']);
});

testOnBothStorages('a late ack withdraws the dead letter of a fetched message', async (scene) => {
  await scene.send([1]);
  const [message] = await (await scene.consumer({ ...DEADLINE, maxMsgDeliveries: 1 })).fetch();
  await untilLetters(scene, 1);
  message.ack();
  await untilLetters(scene, 0);
  assert.equal((await scene.group()).lag, 0);
});

for (const ordered of ['key', 'partition']) {
  for (const parallelism of [1, 4]) {
    testInBothPlaces(
      `with ordered: '${ordered}' and parallelism: ${parallelism}, nothing overtakes an overdue call`,
      async (scene) => {
        await scene.send(OLD_THEN_NEW);
        const consumer = await scene.start({ ...DEADLINE, ordered, parallelism });
        await untilOverdue(scene);
        await scene.letOthersPass();
        scene.openGate();
        await consumer.idle();
        assert.deepEqual(scene.deliveries(), ['old#1', 'new#1']);
        assert.deepEqual(ended(scene), ['old', 'new']);
      },
    );
  }
}

testInBothPlaces('an overdue call holds up no other key', async (scene) => {
  await scene.send([...OLD_THEN_NEW, { id: 'other', key: 'b' }]);
  const consumer = await scene.start({ ...DEADLINE, ordered: 'key' });
  await until(() => ended(scene).includes('other'));
  scene.openGate();
  await consumer.idle();
  assert.deepEqual(ended(scene), ['other', 'old', 'new']);
});

testInBothPlaces('an overdue call keeps its key although its consumer is stopped', async (scene) => {
  const options = { ...DEADLINE, consumerGroup: 'workers', ordered: 'key' };
  const successor = await scene.start({ ...options, consumerName: 'next' });
  await successor.pause();
  await scene.send(OLD_THEN_NEW);
  const consumer = await scene.start(options);
  await untilOverdue(scene);
  const stopped = consumer.stop();
  await successor.resume();
  await scene.letOthersPass();
  scene.openGate();
  await Promise.all([stopped, successor.idle()]);
  assert.deepEqual(scene.deliveries(), ['old#1', 'new#1']);
});

testOnPool('a call that never ends holds its key until its thread has been replaced', async (scene) => {
  await scene.send([{ ...OLD_THEN_NEW[0], steps: ['hang'] }, OLD_THEN_NEW[1]]);
  await scene.drain({ ...DEADLINE, ordered: 'key' });
  assert.deepEqual(scene.deliveries(), ['old#1', 'old#2', 'new#1']);
  const [first, second] = scene.events('start');
  assert.notEqual(first.threadId, second.threadId);
});

testInBothPlaces(
  'time in which another call blocks the thread does not count against a message',
  async (scene) => {
    await scene.start({ consumerName: 'quick', maxAckTimeMs: 400, parallelism: 4 });
    await scene.broker.station({ name: 'heavy', storageType: 'memory' });
    await scene.start({ stationName: 'heavy', consumerName: 'heavy' });
    // Each quick call lasts until the blocking one, which it has asked for itself, has ended.
    await scene.send(range(1, 4).map((id) => ({ id, steps: [id === 4 ? 'askForToil' : 'awaitToil'] })));
    await until(() => ended(scene).length >= 5);
    await scene.broker.idle();
    assert.deepEqual(scene.deliveries(), ['1#1', '2#1', '3#1', '4#1', 'toil#1']);
  },
  { threads: 1, storageType: 'memory' },
);
