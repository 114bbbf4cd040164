import assert from 'node:assert/strict';
import { testInBothPlaces, testOnBothStorages, testOnPool } from './scene.js';

const countOf = async (scene) => (await scene.group()).consumers;

testInBothPlaces('stats count a consumer only while it is not stopped', async (scene) => {
  const consumer = await scene.start();
  await scene.start({ consumerName: 'second', consumerGroup: 'workers' });
  const counts = [await countOf(scene)];
  for (const change of [
    () => consumer.pause(),
    () => consumer.stop(),
    () => scene.run(consumer),
    () => consumer.destroy(),
  ]) {
    await change();
    counts.push(await countOf(scene));
  }
  assert.deepEqual(counts, [2, 2, 1, 2, 1]);
});

testOnBothStorages('stats do not count a consumer whose loop or listener has gone', async (scene) => {
  await scene.send([1]);
  for await (const message of await scene.consumer()) {
    message.ack();
    assert.equal(await countOf(scene), 1);
    break;
  }
  const listening = (await scene.consumer()).on('message', () => {});
  assert.equal(await countOf(scene), 1);
  listening.removeAllListeners('message');
  assert.equal(await countOf(scene), 0);
});

testOnPool('stats do not count a consumer that its module has ended', async (scene) => {
  const consumer = await scene.consumer();
  const module = new URL('../../pool/fixtures/import-throws.js', import.meta.url);
  await assert.rejects(consumer.consume({ module }), { code: 'HANDLER_LOAD_FAILED' });
  assert.equal(await countOf(scene), 0);
});
