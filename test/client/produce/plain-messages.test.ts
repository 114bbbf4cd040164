// Bytes and strings without options skip most checks behind a message that passed them. None may be lost on the way.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { capped, range, readAll, testOnBoth } from '../../stores/local/station/helpers.js';
import { textOf } from '../../helpers/lists.js';

const queue = (producer, message) => producer.produce({ message, asyncProduce: true });
const textsIn = async (station) => (await readAll(station)).map(textOf);

/** Leaves a frame open in this tick, with a plain message in it. */
function startBurst(producer) {
  for (const message of ['1', '2', '3']) void queue(producer, message);
}

testOnBoth('a burst keeps its order among other kinds of message', {}, async ({ station, producer }) => {
  const reused = Buffer.alloc(5);
  const sent = range(10_000, 19_999).map(String);
  const calls = sent.map((text, index) => {
    if (index % 997 === 0) return producer.produce({ message: text });
    if (index % 499 === 0) return producer.produceBatch([{ message: text }]);
    if (index % 101 === 0)
      return producer.produce({ message: text, headers: { a: 'b' }, asyncProduce: true });
    reused.write(text);
    return queue(producer, index % 7 === 0 ? text : reused);
  });
  await Promise.all([...calls, producer.flush()]);
  assert.deepEqual(await textsIn(station), sent);
});

testOnBoth(
  'a message that is too large is refused within a burst or a batch',
  { maxMessageBytes: 300 },
  async ({ station, producer }) => {
    startBurst(producer);
    const calls = [Buffer.alloc(301), '€'.repeat(101)].flatMap((message) => [
      queue(producer, message),
      producer.produceBatch([{ message: 'never' }, { message }]),
    ]);
    void queue(producer, '€'.repeat(100));
    await Promise.all(calls.map((call) => assert.rejects(call, { code: 'MESSAGE_TOO_LARGE' })));
    await producer.flush();
    assert.deepEqual(await textsIn(station), ['1', '2', '3', '€'.repeat(100)]);
  },
);

testOnBoth('bad options are refused within a burst or a batch', {}, async ({ station, producer }) => {
  startBurst(producer);
  const calls = [
    { message: 'a', asyncProduce: true, hedaers: {} },
    { message: 'a', asyncProduce: 1 },
    null,
  ].flatMap((options) => [producer.produce(options), producer.produceBatch([{ message: 'never' }, options])]);
  await Promise.all(calls.map((call) => assert.rejects(call, { code: 'INVALID_OPTION' })));
  await producer.flush();
  assert.deepEqual(await textsIn(station), ['1', '2', '3']);
});

testOnBoth('a burst ends when its producer stops', {}, async ({ station, producer }) => {
  startBurst(producer);
  const stopped = producer.stop();
  await assert.rejects(queue(producer, 'late'), { code: 'CLOSED' });
  await stopped;
  assert.deepEqual(await textsIn(station), ['1', '2', '3']);
});

testOnBoth(
  'a schema holds for a frame that was open before it was attached',
  capped('wait', 1),
  async ({ broker, station, producer, join }) => {
    const consumer = await join();
    // The full station leaves two frames unconfirmed, behind which the next one stays open.
    for (const message of range(1, 8)) {
      await queue(producer, String(message));
      await nextTurn();
    }
    await broker.createSchema({
      schemaName: `number-${station.options.storageType}`,
      schemaType: 'json',
      schemaContent: '{"type":"number"}',
    });
    await broker.attachSchema({ name: `number-${station.options.storageType}`, stationName: station.name });
    const calls = [queue(producer, '"text"'), producer.produceBatch([{ message: '"text"' }])];
    await Promise.all(calls.map((call) => assert.rejects(call, { code: 'SCHEMA_VIOLATION' })));
    await consumer.consume(() => {});
    await producer.flush();
  },
);

testOnBoth('a batch of several frames gets its results in order', {}, async ({ station, producer }) => {
  const sent = range(1, 9000).map((number) => String(number).padEnd(100));
  const results = await producer.produceBatch(sent.map((message) => ({ message })));
  assert.deepEqual(
    results,
    range(1, 9000).map((sequence) => ({ partition: 1, sequence, duplicate: false })),
  );
  assert.deepEqual(await textsIn(station), sent);
});

testOnBoth('a batch names the message whose getter throws', {}, async ({ station, producer }) => {
  const cause = new Error('The order has no total');
  const unreadable = {
    get message() {
      throw cause;
    },
  };
  await assert.rejects(producer.produceBatch([{ message: 'never' }, unreadable]), {
    message: /at index 1\b/,
    cause,
  });
  assert.deepEqual(await textsIn(station), []);
});
