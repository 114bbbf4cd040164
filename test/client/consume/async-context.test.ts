import assert from 'node:assert/strict';
import { until } from '../../helpers/until.js';
import { storage, traced, tracedSync } from './fixtures/traced.js';
import { range, testInBothPlaces, testOnBothStorages, testOnPool } from './scene.js';

const module = new URL('fixtures/traced.js', import.meta.url);
const COUNT = 40;

/** The calls so far, and those of them that began inside another's context. */
const newCounts = () => new Int32Array(new SharedArrayBuffer(8));

async function assertAllStartClean(scene, counts) {
  await storage.run('producer', () => scene.send(range(1, COUNT)));
  await until(() => counts[0] >= COUNT);
  storage.disable();
  assert.deepEqual([...counts], [COUNT, 0]);
}

for (const how of ['run', 'enterWith']) {
  for (const handler of [traced, tracedSync]) {
    for (const way of ['consume', 'consumeBatch']) {
      testInBothPlaces(`each call of ${way} starts clean after ${how} in ${handler.name}`, async (scene) => {
        const inputs = { how, counts: newCounts() };
        const consumer = await scene.consumer({ batchSize: 1, parallelism: way === 'consume' ? 1 : 3 });
        const given =
          scene.place === 'pool'
            ? { module, export: handler.name, inputs }
            : (delivered) => handler(delivered, { inputs });
        await storage.run('caller', () => consumer[way](given));
        await assertAllStartClean(scene, inputs.counts);
      });
    }

    testOnBothStorages(`each 'message' event starts clean after ${how} in ${handler.name}`, async (scene) => {
      const inputs = { how, counts: newCounts() };
      const consumer = await scene.consumer({ maxInFlight: 2 });
      storage.run('caller', () => consumer.on('message', (message) => handler(message, { inputs })));
      await assertAllStartClean(scene, inputs.counts);
    });
  }

  testOnPool(`each call of a function starts clean after ${how}`, async (scene) => {
    const options = { name: 'traced', module, export: 'tracedStep', asJson: true, inputs: { how } };
    await scene.broker.attachFunction({ stationName: 'jobs', ...options });
    await scene.send(range(1, COUNT));
    await scene.broker.idle();
    const stores = (await scene.station.read()).map((message) => message.getDataAsJson().store);
    assert.deepEqual(stores, Array(COUNT).fill('none'));
  });
}

testOnBothStorages("for await and fetch stay in their caller's context", async (scene) => {
  await scene.send(range(1, 6));
  const consumer = await scene.consumer({ maxInFlight: 1 });
  const stores = [];
  const handle = (message) => {
    stores.push(storage.getStore());
    storage.run('message', () => setImmediate(() => message.ack()));
  };
  await storage.run('caller', async () => {
    while (stores.length < 3) (await consumer.fetch({ batchSize: 1 })).forEach(handle);
    for await (const message of consumer) {
      handle(message);
      if (stores.length === 6) break;
    }
  });
  storage.disable();
  assert.deepEqual(stores, Array(6).fill('caller'));
});
