// Who gets a message when several could take it.
import assert from 'node:assert/strict';
import { range, testInBothPlaces } from '../../client/consume/scene.js';

const COUNT = 40;

/** Resolves to how often a message differs from the one before it in `field` of its start. */
async function changesAmongLoneMessages(scene, consumer, field) {
  for (const id of range(1, COUNT)) {
    await scene.send([id]);
    await consumer.idle();
  }
  const values = scene.events('start').map((event) => event[field]);
  assert.equal(values.length, COUNT);
  return values.filter((value, index) => index > 0 && value !== values[index - 1]).length;
}

testInBothPlaces('the consumers of a group take turns at messages that come one at a time', async (scene) => {
  const member = (consumerName) => scene.start({ consumerName, consumerGroup: 'workers', parallelism: 2 });
  const [first] = await Promise.all([member('first'), member('second')]);
  assert.ok((await changesAmongLoneMessages(scene, first, 'label')) > COUNT / 2);
});
