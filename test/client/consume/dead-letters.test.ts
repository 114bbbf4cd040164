import assert from 'node:assert/strict';
import { until } from '../../helpers/until.js';
import { idsOf, range, testEverywhere, testInBothPlaces, testOnBothStorages } from './scene.js';

/** Makes the messages 1 to `count` dead letters of the group `workers`, and returns the letters' ids. */
async function bury(scene, count) {
  await scene.send(range(1, count));
  const consumer = await scene.consumer();
  for (const message of await consumer.fetch({ batchSize: count })) message.deadLetter('Not wanted.');
  await consumer.idle();
  await consumer.destroy();
  return (await scene.station.deadLetters()).map(({ id }) => id);
}

testEverywhere(
  'the last failure makes a dead letter, an event and a warning',
  async (scene) => {
    const consumer = await scene.start({ maxMsgDeliveries: 3 });
    const announced = new Promise((resolve) => consumer.on('deadLetter', resolve));
    const message = { id: 1, steps: ['nack', 'delay', 'throw'] };
    await scene.broker.produce({
      stationName: 'jobs',
      message,
      headers: { a: 'b' },
      producerPartitionKey: 'k',
    });
    const letter = await announced;
    assert.deepEqual(await scene.station.deadLetters(), [letter]);
    assert.ok(letter.time instanceof Date);
    assert.deepEqual(
      { ...letter, time: undefined, headers: { ...letter.headers }, error: letter.error.message },
      {
        id: 1,
        kind: 'poison',
        group: 'workers',
        reason: 'It went wrong.',
        error: 'It went wrong.',
        deliveries: 3,
        partition: 1,
        sequence: 1,
        time: undefined,
        key: 'k',
        data: Buffer.from(JSON.stringify(message)),
        headers: { a: 'b' },
      },
    );
    await until(() => scene.warnings.some(({ event }) => event === 'deadLetter'));
  },
  { threads: 1 },
);

testInBothPlaces('deadLetter() uses up no further deliveries', async (scene) => {
  await scene.send([{ id: 1, steps: ['deadLetter'] }]);
  await scene.drain();
  const letters = await scene.station.deadLetters();
  assert.deepEqual(
    letters.map(({ reason, deliveries }) => [reason, deliveries]),
    [['Not wanted.', 1]],
  );
});

testOnBothStorages('dead letters are listed by page, and dropped by id or all at once', async (scene) => {
  const ids = await bury(scene, 5);
  const page = await scene.station.deadLetters({ after: ids[1], limit: 2 });
  assert.deepEqual(
    page.map(({ sequence }) => sequence),
    [3, 4],
  );
  assert.equal(await scene.station.dropDeadLetters([ids[0], ids[3], 999]), 2);
  assert.deepEqual(await scene.letters(), ['2#1', '3#1', '5#1']);
  assert.equal(await scene.station.dropDeadLetters(), 3);
  assert.equal((await scene.station.stats()).deadLetters, 0);
});

testEverywhere('a resend goes only to the group that failed, and waits for it', async (scene) => {
  const ids = await bury(scene, 3);
  await scene.start({ consumerName: 'others' });
  assert.equal(await scene.station.resendDeadLetters([ids[1]]), 1);
  await scene.drain();
  await scene.broker.idle();
  assert.deepEqual(scene.started('workers'), [2]);
  assert.deepEqual(scene.started('others'), [1, 2, 3]);
  assert.deepEqual(await scene.letters(), ['1#1', '3#1']);
});

for (const ordered of [false, 'key', 'partition']) {
  testOnBothStorages(
    `a resent message starts its count anew, and can fail again, with ordered: ${ordered}`,
    async (scene) => {
      await scene.send([1, { id: 2, key: 'k', steps: ['throw', 'throw'] }]);
      const consumer = await scene.start({ maxMsgDeliveries: 2, ordered });
      await consumer.idle();
      await scene.station.resendDeadLetters();
      await consumer.idle();
      assert.deepEqual(scene.deliveries(), ['1#1', '2#1', '2#2', '2#1', '2#2']);
      const letters = await scene.station.deadLetters();
      assert.deepEqual(
        letters.map(({ partition, sequence }) => [partition, sequence]),
        [[1, 2]],
      );
    },
  );
}

testInBothPlaces('letters and resends outlive their messages and a restart', async (scene) => {
  const ids = await bury(scene, 3);
  await scene.station.resendDeadLetters([ids[0]]);
  await scene.station.dropDeadLetters([ids[1]]);
  await scene.station.purge();
  await scene.station.compact();
  await scene.restart();
  await scene.drain();
  assert.deepEqual(scene.started(), [1]);
  assert.deepEqual(await scene.letters(), ['3#1']);
});

testOnBothStorages(
  'dlsStation gets a copy of each letter',
  async (scene) => {
    await bury(scene, 3);
    await scene.broker.idle();
    assert.deepEqual(idsOf(await (await scene.broker.station({ name: 'failed' })).read()), [1, 2, 3]);
    assert.equal((await scene.letters()).length, 3);
  },
  { dlsStation: 'failed' },
);

testOnBothStorages(
  'without sendPoisonMsgToDls no letter is kept, and the log says so',
  async (scene) => {
    assert.deepEqual(await bury(scene, 2), []);
    await until(() => scene.warnings.some(({ event }) => event === 'discarded'));
  },
  { sendPoisonMsgToDls: false, threads: 1 },
);

testOnBothStorages('letters expire after dlsRetentionSeconds', async (scene) => {
  assert.equal((await bury(scene, 2)).length, 2);
  await scene.station.update({ dlsRetentionSeconds: 1 });
  await until(async () => (await scene.letters()).length === 0);
  assert.equal(await scene.station.resendDeadLetters(), 0);
});
