import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../helpers/until.js';
import { handler } from './fixtures/relay.js';
import { idsOf, range, testEverywhere, testInBothPlaces, testOnBothStorages } from './scene.js';

const CAP = 4;

/** Fills each station to its cap, and has each one's handler produce into the next. */
async function startCycle(scene, names, hops, copies) {
  const arrived = new Int32Array(new SharedArrayBuffer(4));
  const errors = [];
  const { storageType } = scene.station.options;
  for (const name of names) {
    await scene.broker.station({ name, storageType, maxBacklog: CAP });
    for (let count = 0; count < CAP; count++)
      await scene.broker.produce({ stationName: name, message: hops });
  }
  for (const [at, stationName] of names.entries()) {
    const inputs = { next: names[(at + 1) % names.length], copies, arrived };
    const consumer = await scene.consumer({ stationName, maxMsgDeliveries: 1 });
    consumer.on('error', (error) => errors.push(error.code));
    await consumer.consume(
      scene.place === 'pool'
        ? { module: new URL('fixtures/relay.js', import.meta.url), inputs }
        : (message, { produce }) => handler(message, { inputs, produce }),
    );
  }
  return { arrived, errors };
}

async function assertNoDeadLetters({ broker }) {
  for (const { name, deadLetters } of (await broker.stats()).stations) assert.equal(deadLetters, 0, name);
}

for (const [cycle, names] of Object.entries({
  'a handler that produces into its own full station': ['a'],
  'a pair of full stations that feed each other': ['a', 'b'],
})) {
  testEverywhere(
    `fault: A handler produces into its own full station; two full stations route to each other: ${cycle} makes progress`,
    async (scene) => {
      const { arrived, errors } = await startCycle(scene, names, 3, 2);
      await scene.broker.idle();
      assert.equal(Atomics.load(arrived, 0), names.length * CAP * 2 ** 3);
      assert.deepEqual(errors, []);
      await assertNoDeadLetters(scene);
    },
  );

  testInBothPlaces(`guarantee 12: ${cycle} and grows without end gets a named error`, async (scene) => {
    const { errors } = await startCycle(scene, names, 1000, 500);
    await until(() => errors.length > 0);
    assert.equal(errors[0], 'BACKPRESSURE_CYCLE');
    await assertNoDeadLetters(scene);
  });
}

testInBothPlaces(
  'guarantee 12: a handler that waits for room in another station is not charged',
  async (scene) => {
    await scene.broker.station({ name: 'out', maxBacklog: 1 });
    const reader = await scene.consumer({ stationName: 'out' });
    await scene.send(range(1, 50).map((id) => ({ id, steps: ['forward'] })));
    await scene.start({ maxAckTimeMs: 500, maxMsgDeliveries: 1 });
    await sleep(800);
    const seen = [];
    await reader.consume((message) => void seen.push(message));
    await scene.broker.idle();
    assert.deepEqual(idsOf(seen), range(1, 50));
    await assertNoDeadLetters(scene);
  },
);

testOnBothStorages(
  'guarantee 12: dead letters ignore the cap of their station',
  async (scene) => {
    const sent = scene.send(range(1, 5 * CAP).map((id) => ({ id, steps: ['deadLetter'] })));
    await scene.start();
    await sent;
    await scene.broker.idle();
    assert.equal((await scene.letters()).length, 5 * CAP);
  },
  { maxBacklog: CAP },
);
