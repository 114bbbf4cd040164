import assert from 'node:assert/strict';
import { defer } from '../../helpers/broker.js';
import { until } from '../../helpers/until.js';
import { range, sorted, testEverywhere, testInBothPlaces, testOnBothStorages } from './scene.js';

const AT_MOST_ONCE = { deliveryStrategy: 'atMostOnce', startConsumeFromSequence: 1 };

testEverywhere('at most once, a throw, nack or delay makes a dead letter', async (scene) => {
  await scene.send(['throw', 'nack', 'delay', 'return'].map((step, at) => ({ id: at + 1, steps: [step] })));
  await scene.drain(AT_MOST_ONCE);
  assert.deepEqual(sorted(scene.started()), [1, 2, 3, 4]);
  assert.deepEqual((await scene.letters()).toSorted(), ['1#1', '2#1', '3#1']);
});

testInBothPlaces('at most once, a missed deadline forgets the message', async (scene) => {
  await scene.send([{ id: 1, steps: ['hang'] }, 2]);
  await scene.drain({ ...AT_MOST_ONCE, maxAckTimeMs: 50 });
  assert.deepEqual(sorted(scene.started()), [1, 2]);
  assert.deepEqual(await scene.letters(), []);
});

testInBothPlaces('at most once, a close loses only the message that was running', async (scene) => {
  await scene.send(range(1, 300).map((id) => ({ id, steps: id === 200 ? ['hang'] : [] })));
  await scene.start(AT_MOST_ONCE);
  await scene.untilStarted(200);
  await scene.broker.close({ timeoutMs: 0 });
  await scene.connect();
  await scene.drain(AT_MOST_ONCE);
  assert.deepEqual(sorted(scene.started()), range(1, 300));
});

testOnBothStorages(
  'at most once, messages arrive although every turn of the event loop is long',
  async (scene) => {
    await scene.send([1, 2, 3]);
    let next = setImmediate(function block() {
      Atomics.wait(scene.gate, 0, 0, 100);
      next = setImmediate(block);
    });
    defer(scene.t, () => clearImmediate(next));
    await scene.start(AT_MOST_ONCE);
    await until(() => scene.started().length === 3, 10_000);
    assert.deepEqual(sorted(scene.started()), [1, 2, 3]);
  },
);
