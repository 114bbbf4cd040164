import assert from 'node:assert/strict';
import { MONTH_MS, range, sorted, testEverywhere, testInBothPlaces } from './scene.js';

const STEPS = [[], ['pause'], [], ['throw'], [], [], ['nack', 'reject'], ['pause'], [], [], []];

/** Within each value of `field`, a delivery starts only after every earlier message has had its last. */
function assertOrderedBy(scene, field) {
  const last = new Map();
  for (const event of scene.events('start', 'end')) {
    const previous = last.get(event[field]);
    const isInTurn =
      !previous || previous.id === event.id || (previous.id < event.id && previous.type === 'end');
    assert.ok(isInTurn, `${JSON.stringify(event)} follows ${JSON.stringify(previous)}`);
    last.set(event[field], event);
  }
}

for (const ordered of ['key', 'partition']) {
  for (const parallelism of [1, 6]) {
    testEverywhere(
      `each ${ordered} keeps its order through retries, at parallelism ${parallelism}`,
      async (scene) => {
        const jobs = range(1, 200).map((id) => ({ id, key: `k${id % 7}`, steps: STEPS[id % STEPS.length] }));
        await scene.send(jobs);
        await scene.start({ ordered, parallelism });
        await scene.drain({ ordered, parallelism });
        assertOrderedBy(scene, ordered);
        const expected = jobs.flatMap(({ id, steps }) =>
          Array(1 + steps.filter((step) => step !== 'pause').length).fill(id),
        );
        assert.deepEqual(sorted(scene.started()), expected);
      },
      { partitionsNumber: 3 },
    );
  }

  testInBothPlaces(`a dead letter lets its ${ordered} go on`, async (scene) => {
    await scene.send([
      { id: 1, key: 'a', steps: ['throw', 'throw'] },
      { id: 2, key: 'a' },
    ]);
    await scene.drain({ ordered, maxMsgDeliveries: 2, parallelism: 2 });
    assert.deepEqual(scene.deliveries(), ['1#1', '1#2', '2#1']);
  });

  testInBothPlaces(`a ${ordered} waits for its retry across a restart`, async (scene) => {
    await scene.send([
      { id: 1, key: 'a', steps: ['throw'] },
      { id: 2, key: 'a' },
    ]);
    const options = { ordered, parallelism: 2, retry: { intervalMs: 600 } };
    await scene.start(options);
    await scene.untilStarted(1);
    await scene.restart();
    await scene.drain(options);
    assert.deepEqual(scene.deliveries(), ['1#1', '1#2', '2#1']);
  });
}

for (const parallelism of [1, 4]) {
  testInBothPlaces(
    `other keys and keyless messages pass a failed key, at parallelism ${parallelism}`,
    async (scene) => {
      const failing = [
        { id: 1, key: 'a', steps: ['throw'] },
        { id: 2, steps: ['throw'] },
      ];
      await scene.send([...failing, { id: 3, key: 'a' }, { id: 4, key: 'b' }, 5]);
      await scene.start({ ordered: 'key', parallelism, retry: { intervalMs: MONTH_MS } });
      await scene.untilStarted(4);
      await scene.letOthersPass();
      assert.deepEqual(sorted(scene.started()), [1, 2, 4, 5]);
    },
  );
}

testInBothPlaces('other keys pass a slow key in the midst of fast messages', async (scene) => {
  await scene.send(range(1, 600).map((id) => ({ id, key: `k${id}`, steps: id === 300 ? ['wait'] : [] })));
  await scene.start({ ordered: 'key', parallelism: 2 });
  await scene.untilStarted(600);
  assert.deepEqual(sorted(scene.started()), range(1, 600));
});

testInBothPlaces('one key with more messages than maxPending gets through', async (scene) => {
  await scene.send(range(1, 60).map((id) => ({ id, key: 'a', steps: ['pause'] })));
  await scene.drain({ ordered: 'key', parallelism: 4, maxPending: 3 });
  assert.deepEqual(scene.started(), range(1, 60));
  assert.equal(scene.peak(), 1);
});
