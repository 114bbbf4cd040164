import assert from 'node:assert/strict';
import { until } from '../../helpers/until.js';
import { MONTH_MS, range, testEverywhere, testInBothPlaces } from './scene.js';

function assertWaitedAtLeast(scene, waitsMs) {
  const times = scene.events('start').map(({ atMs }) => atMs);
  assert.equal(times.length, waitsMs.length + 1);
  waitsMs.forEach((waitMs, at) =>
    assert.ok(times[at + 1] - times[at] >= waitMs, `wait ${at + 1} of ${times}`),
  );
}

for (const [retry, waitsMs] of [
  [{ mode: 'fixed', intervalMs: 30 }, [30, 30, 30]],
  [{ mode: 'incremental', intervalMs: 30 }, [30, 60, 90]],
  [{ mode: 'exponential', intervalMs: 30 }, [30, 60, 120]],
  [{ mode: 'exponential', intervalMs: MONTH_MS, maxIntervalMs: 20 }, [20, 20, 20]],
  [{ intervalMs: 40, jitter: 0.5 }, [20, 20, 20]],
]) {
  testInBothPlaces(`retry ${JSON.stringify(retry)} waits ${JSON.stringify(waitsMs)} ms`, async (scene) => {
    await scene.send([{ id: 1, steps: ['throw', 'reject', 'throw'] }]);
    await scene.drain({ retry });
    assertWaitedAtLeast(scene, waitsMs);
    assert.deepEqual(await scene.letters(), []);
  });
}

testEverywhere('nack and delay set their own wait', async (scene) => {
  await scene.send([{ id: 1, steps: ['nack', 'delay'] }]);
  await scene.drain({ retry: { intervalMs: MONTH_MS } });
  assertWaitedAtLeast(scene, [0, 80]);
});

testEverywhere('a message that waits a month for its retry holds up no other', async (scene) => {
  await scene.send([{ id: 1, steps: ['throw'] }, 2, 3]);
  await scene.start({ retry: { intervalMs: MONTH_MS } });
  await until(async () => (await scene.group()).lag === 1);
  await scene.untilRetrying(1);
  assert.deepEqual(scene.started(), [1, 2, 3]);
});

testInBothPlaces('maxMsgDeliveries may be Infinity', async (scene) => {
  await scene.send([{ id: 1, steps: Array(30).fill('nack') }]);
  await scene.drain({ maxMsgDeliveries: Infinity, maxAckTimeMs: Infinity });
  assert.deepEqual(
    scene.deliveries(),
    range(1, 31).map((count) => `1#${count}`),
  );
});

testEverywhere('at maxPending the group takes no new messages', async (scene) => {
  await scene.send(range(1, 50).map((id) => ({ id, steps: ['throw'] })));
  await scene.start({ maxPending: 5, retry: { intervalMs: MONTH_MS } });
  await scene.untilRetrying(5);
  await scene.letOthersPass();
  assert.deepEqual(scene.started(), range(1, 5));
});

testInBothPlaces('retries make room under maxPending', async (scene) => {
  await scene.send(range(1, 30).map((id) => ({ id, steps: ['throw'] })));
  await scene.drain({ maxPending: 1, parallelism: 3 });
  assert.equal(scene.started().length, 60);
});

testInBothPlaces('the delivery count survives a restart', async (scene) => {
  await scene.send([{ id: 1, steps: ['nack', 'nack', 'hang'] }]);
  await scene.start();
  await scene.untilStarted(3);
  await scene.broker.close({ timeoutMs: 0 });
  await scene.connect();
  const [message] = await (await scene.consumer()).fetch();
  assert.equal(message.getDeliveryCount(), 3);
});

testInBothPlaces('the wait for a retry survives a restart', async (scene) => {
  await scene.send([{ id: 1, steps: ['throw'] }]);
  await scene.start({ retry: { intervalMs: MONTH_MS } });
  await scene.untilRetrying(1);
  await scene.restart();
  await scene.send([2]);
  await scene.start();
  await scene.untilStarted(2);
  assert.deepEqual(scene.started(), [1, 2]);
});
