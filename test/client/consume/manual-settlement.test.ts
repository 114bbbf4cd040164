import assert from 'node:assert/strict';
import { once } from 'node:events';
import { until } from '../../helpers/until.js';
import { idsOf, MONTH_MS, range, sorted, testOnBothStorages } from './scene.js';

/** The ways to receive in which the user settles. Each passes every message to `take`. */
const WAYS = {
  "on('message')": async (consumer, take) => void consumer.on('message', take),
  async 'for await'(consumer, take) {
    for await (const message of consumer) take(message);
  },
  async fetch(consumer, take) {
    for (let batch; (batch = await consumer.fetch({ batchMaxTimeToWaitMs: MONTH_MS })).length > 0;)
      batch.forEach(take);
  },
};

async function receive(scene, way, options, settle) {
  const consumer = await scene.consumer(options);
  const messages = [];
  void WAYS[way](consumer, (message) => (messages.push(message), settle(message)));
  return { consumer, messages };
}

for (const way of Object.keys(WAYS)) {
  testOnBothStorages(`${way} gets every message once, in order`, async (scene) => {
    await scene.send(range(1, 2000));
    const { consumer, messages } = await receive(scene, way, {}, (message) => message.ack());
    await scene.send(range(2001, 3000));
    await consumer.idle();
    assert.deepEqual(idsOf(messages), range(1, 3000));
  });

  testOnBothStorages(
    `fault: 200 messages, every tenth never acked: with ${way}, they make 20 dead letters`,
    async (scene) => {
      await scene.send(range(1, 200));
      const ackMost = (message) => message.getSequenceNumber() % 10 !== 0 && message.ack();
      const options = { maxAckTimeMs: 200, maxMsgDeliveries: 2 };
      await (await receive(scene, way, options, ackMost)).consumer.idle();
      await scene.drain({ consumerName: 'others' });
      assert.deepEqual(
        (await scene.letters()).toSorted(),
        range(1, 20)
          .map((n) => `${n * 10}#2`)
          .toSorted(),
      );
      assert.deepEqual(scene.started(), range(1, 200));
    },
  );

  testOnBothStorages(`${way} keeps a partition in order through nacks`, async (scene) => {
    await scene.send(range(1, 20));
    const { consumer, messages } = await receive(scene, way, { ordered: 'partition' }, (message) =>
      setImmediate(() => (message.getDeliveryCount() === 1 ? message.nack() : message.ack())),
    );
    await consumer.idle();
    assert.deepEqual(
      idsOf(messages),
      range(1, 20).flatMap((id) => [id, id]),
    );
  });
}

for (const way of ["on('message')", 'for await']) {
  testOnBothStorages(`${way} holds at most maxInFlight messages`, async (scene) => {
    await scene.send(range(1, 20));
    const { messages } = await receive(scene, way, { maxInFlight: 3 }, () => {});
    for (const count of [3, 4, 5]) {
      await until(() => messages.length >= count);
      await scene.letOthersPass();
      assert.deepEqual(idsOf(messages), range(1, count));
      messages.at(-1).ack();
    }
  });
}

testOnBothStorages('a message listener gets the context, and its throw retries', async (scene) => {
  const consumer = await scene.consumer();
  const calls = [];
  consumer.setContext({ tenant: 'a' });
  consumer.on('message', (message, context) => {
    if (calls.push([message.getDeliveryCount(), context]) === 1) throw new Error('Not yet.');
    message.ack();
  });
  await scene.send([1]);
  await consumer.idle();
  assert.deepEqual(
    calls,
    [1, 2].map((count) => [count, { tenant: 'a' }]),
  );
});

testOnBothStorages('once takes one message and leaves the rest', async (scene) => {
  await scene.send(range(1, 5));
  const consumer = await scene.consumer();
  (await once(consumer, 'message'))[0].ack();
  await consumer.done;
  await scene.drain();
  assert.deepEqual(scene.deliveries().toSorted(), ['2#1', '3#1', '4#1', '5#1']);
});

testOnBothStorages('a listener that is added after removeAllListeners receives', async (scene) => {
  const consumer = await scene.consumer();
  const messages = [];
  consumer.on('message', () => {}).removeAllListeners();
  await consumer.done;
  consumer.on('message', (message) => messages.push(message));
  await scene.send([1]);
  await until(() => messages.length > 0, 10_000);
  assert.deepEqual(idsOf(messages), [1]);
});

testOnBothStorages('leaving a for await loop hands back the rest uncharged', async (scene) => {
  await scene.send(range(1, 500));
  for await (const message of await scene.consumer()) {
    message.ack();
    if (message.getSequenceNumber() === 300) break;
  }
  await scene.drain();
  assert.deepEqual(
    scene.deliveries(),
    range(301, 500).map((id) => `${id}#1`),
  );
});

testOnBothStorages('fetch returns what is there, up to batchSize, and then nothing', async (scene) => {
  await scene.send(range(1, 14));
  const consumer = await scene.consumer({ batchMaxTimeToWaitMs: 20 });
  assert.deepEqual(idsOf(await consumer.fetch()), range(1, 10));
  assert.deepEqual(idsOf(await consumer.fetch({ batchSize: 1 })), [11]);
  assert.deepEqual(idsOf(await consumer.fetch()), range(12, 14));
  assert.deepEqual(await consumer.fetch(), []);
});

testOnBothStorages('concurrent fetchMessages calls share the messages', async (scene) => {
  await scene.send(range(1, 40));
  const options = { stationName: 'jobs', consumerName: 'workers' };
  const batches = await Promise.all(range(1, 4).map(() => scene.broker.fetchMessages(options)));
  assert.deepEqual(sorted(idsOf(batches.flat())), range(1, 40));
});

testOnBothStorages('fetchMessages follows options that are changed in place', async (scene) => {
  await scene.send(range(1, 6));
  const options = { stationName: 'jobs', consumerName: 'first', batchSize: 2 };
  const fetch = async (changes) => idsOf(await scene.broker.fetchMessages(Object.assign(options, changes)));
  assert.deepEqual(
    [await fetch(), await fetch()],
    [
      [1, 2],
      [3, 4],
    ],
  );
  assert.deepEqual(await fetch({ consumerName: 'second' }), [1, 2]);
  assert.deepEqual(await fetch({ consumerName: 'first', batchSize: 1 }), [5]);
  await assert.rejects(fetch({ batchSise: 1 }), { code: 'INVALID_OPTION' });
});

testOnBothStorages(
  'a message tells all about itself, and only its first settlement counts',
  async (scene) => {
    const beforeMs = Date.now();
    const sent = { message: '41', headers: { a: 'b' }, producerPartitionKey: 'k' };
    await scene.broker.produce({ stationName: 'jobs', ...sent });
    const consumer = await scene.consumer({ deserialize: (data) => Number(data) + 1 });
    const [message] = await consumer.fetch();
    for (const settle of ['ack', 'nack', 'deadLetter', 'ack', 'extend']) message[settle]();
    await consumer.idle();
    assert.deepEqual(message.getData(), Buffer.from('41'));
    assert.equal(message.getDataDeserialized(), 42);
    assert.deepEqual({ ...message.getHeaders() }, { a: 'b' });
    assert.deepEqual([message.getKey(), message.getPartition(), message.getSequenceNumber()], ['k', 1, 1]);
    assert.ok(message.getTimeSent() >= beforeMs && message.getTimeSent() <= Date.now());
    assert.equal(message.signal.aborted, false);
    assert.deepEqual(await scene.letters(), []);
  },
);
