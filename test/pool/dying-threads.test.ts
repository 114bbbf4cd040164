import assert from 'node:assert/strict';
import { range, sorted, testOnPool } from '../client/consume/scene.js';
import { until } from '../helpers/until.js';

/** Only a spinning handler needs a deadline to be found out. */
const optionsFor = (step) => (step === 'spin' ? { maxAckTimeMs: 500 } : {});

for (const step of ['exit', 'throwFromTimer', 'spin']) {
  testOnPool(
    `fault: A pool handler calls process.exit, spins for ever, or throws from a timer: after the step "${step}" the thread is replaced, and only that message comes again`,
    async (scene) => {
      await scene.send(range(1, 200).map((id) => ({ id, steps: id === 150 ? [step] : [] })));
      await scene.drain(optionsFor(step));
      // A timer may be an earlier message's, so the message is charged only once it has had a thread to itself.
      const isClear = step !== 'throwFromTimer';
      const repeated = isClear ? ['150#1', '150#2'] : ['150#1', '150#1', '150#2'];
      assert.deepEqual(
        scene.deliveries(),
        range(1, 200).flatMap((id) => (id === 150 ? repeated : `${id}#1`)),
      );
      assert.equal(scene.events('setup').length, isClear ? 2 : 4);
      assert.ok(scene.warnings.some(({ event }) => event === 'pool'));
    },
    { threads: 2 },
  );

  testOnPool(
    `guarantee 10: of several running messages, only the one with the step "${step}" is charged`,
    async (scene) => {
      await scene.send(range(1, 4).map((id) => ({ id, steps: [id === 4 ? step : 'wait'] })));
      const consumer = await scene.start({ ...optionsFor(step), parallelism: 4, maxMsgDeliveries: 1 });
      await until(() => scene.events('setup').length > 1);
      scene.openGate();
      await consumer.idle();
      assert.deepEqual(await scene.letters(), ['4#1']);
      assert.deepEqual(sorted(scene.events('end').map(({ id }) => id)), [1, 2, 3]);
    },
    { threads: 1 },
  );
}

testOnPool('guarantee 10: a message that always kills its thread becomes a dead letter', async (scene) => {
  await scene.send([{ id: 1, steps: Array(4).fill('exit') }, 2]);
  await scene.drain();
  assert.deepEqual(await scene.letters(), ['1#4']);
  assert.deepEqual(sorted(scene.started()), [1, 1, 1, 1, 2]);
});

testOnPool('the killer in a batch is found', async (scene) => {
  await scene.send([1, { id: 2, steps: ['exit'] }, 3]);
  await scene.drain({ batchSize: 3, batchMaxTimeToWaitMs: 10, maxMsgDeliveries: 1 }, true);
  assert.deepEqual(await scene.letters(), ['2#1']);
  assert.ok(scene.started().includes(3));
});

testOnPool(
  "guarantee 10: a message that dies with another consumer's handler is not charged",
  async (scene) => {
    await scene.send([{ id: 1, steps: ['wait'] }], 'other');
    await scene.start({ stationName: 'other', consumerName: 'bystander' });
    await scene.untilStarted(1);
    await scene.start({ maxMsgDeliveries: 1 });
    await scene.send([{ id: 2, steps: ['exit'] }]);
    await scene.untilStarted(3);
    scene.openGate();
    await scene.broker.idle();
    assert.deepEqual(scene.deliveries().toSorted(), ['1#1', '1#1', '2#1']);
    assert.deepEqual(await scene.letters(), ['2#1']);
  },
  { threads: 1 },
);

testOnPool('a key keeps its order through the death of a thread', async (scene) => {
  await scene.send(range(1, 6).map((id) => ({ id, key: 'a', steps: id === 3 ? ['exit'] : [] })));
  await scene.drain({ ordered: 'key', parallelism: 2 });
  assert.deepEqual(scene.started(), [1, 2, 3, 3, 4, 5, 6]);
});

testOnPool('at most once, the message that killed its thread is not delivered again', async (scene) => {
  await scene.send([1, { id: 2, steps: ['exit'] }, 3]);
  await scene.drain({ deliveryStrategy: 'atMostOnce', startConsumeFromSequence: 1 });
  assert.deepEqual(sorted(scene.started()), [1, 2, 3]);
});

testOnPool('a handler that acks and then spins has its thread replaced', async (scene) => {
  await scene.send([{ id: 1, steps: ['ackThenSpin'] }, 2]);
  await scene.start({ maxAckTimeMs: 500 });
  await until(() => scene.started().length === 2, 15_000);
  assert.deepEqual(scene.deliveries(), ['1#1', '2#1']);
});

testOnPool('stop ends although a handler spins', async (scene) => {
  await scene.send([{ id: 1, steps: ['spin'] }]);
  const consumer = await scene.start({ maxAckTimeMs: 200 });
  await scene.untilStarted(1);
  await consumer.stop();
  await scene.drain();
  assert.deepEqual(scene.deliveries(), ['1#1', '1#2']);
});
