import assert from 'node:assert/strict';
import { range, sorted, testOnPool } from '../client/consume/scene.js';
import { until } from '../helpers/until.js';
import { fixture, sharedCounter } from './fixture.js';

async function startCounting(scene, options, name = 'handler') {
  const count = sharedCounter();
  const consumer = await scene.consumer(options);
  await consumer.consume({ module: fixture('count.js'), export: name, inputs: { count } });
  return { consumer, count };
}

testOnPool('synchronous handlers run on two threads at once', async (scene) => {
  await scene.send(range(1, 10).map((id) => ({ id, steps: ['block'] })));
  const consumer = await scene.start({ parallelism: 2 });
  await scene.untilStarted(2);
  scene.openGate();
  await consumer.idle();
  assert.equal(new Set(scene.events('start').map(({ threadId }) => threadId)).size, 2);
  assert.deepEqual(sorted(scene.started()), range(1, 10));
});

testOnPool('guarantee 9: the pool drains a station while the calling thread is blocked', async (scene) => {
  const total = 50_000;
  await scene.send(
    range(1, total).map((id) => ({ id, steps: [] })),
    'out',
  );
  await scene.send([{ id: 0, steps: ['waitThenForward'] }]);
  await scene.start();
  const { consumer, count } = await startCounting(scene, { stationName: 'out', parallelism: 2 });
  // The last message cannot exist before the gate opens, and this thread does not yield from then on.
  scene.openGate();
  for (let seen; (seen = Atomics.load(count, 0)) <= total;)
    assert.notEqual(Atomics.wait(count, 0, seen, 30_000), 'timed-out');
  await consumer.idle();
  assert.equal(Atomics.load(count, 0), total + 1);
});

testOnPool(
  'guarantee 9: a consumer with endless work leaves room for twenty others on its thread',
  async (scene) => {
    await scene.send(range(1, 5000), 'busy');
    const busy = await startCounting(scene, { stationName: 'busy', maxMsgDeliveries: Infinity }, 'endless');
    await until(() => Atomics.load(busy.count, 0) > 0);
    const others = await Promise.all(
      range(1, 20).map((n) => startCounting(scene, { consumerName: `c${n}` })),
    );
    await scene.send(range(1, 100));
    await Promise.all(others.map(({ consumer }) => consumer.idle()));
    assert.deepEqual(
      others.map(({ count }) => Atomics.load(count, 0)),
      Array(20).fill(100),
    );
  },
  { threads: 1 },
);
