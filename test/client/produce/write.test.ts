import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker } from '../../helpers/broker.js';
import { textOf } from '../../helpers/lists.js';
import { openFaultyBroker } from '../../log/faulty-broker.js';
import { range, readAll, testOnBoth } from '../../stores/local/station/helpers.js';

const textsIn = async (station) => (await readAll(station)).map(textOf);

testOnBoth(
  'write keeps its place among the other calls, whatever it is given',
  {},
  async ({ station, producer }) => {
    const reused = Buffer.alloc(5);
    const sent = range(10_000, 19_999).map(String);
    const calls = [];
    for (const [index, text] of sent.entries()) {
      reused.write(text);
      if (index % 997 === 0) calls.push(producer.produce({ message: text }));
      else if (index % 499 === 0) calls.push(producer.produceBatch([{ message: text }]));
      else if (!producer.write([text, reused, reused, Number(text)][index % 4])) await producer.ready();
    }
    await Promise.all([...calls, producer.flush()]);
    assert.deepEqual(await textsIn(station), sent);
  },
);

testOnBoth(
  'write throws for an invalid message, and goes on',
  { maxMessageBytes: 300 },
  async ({ station, producer }) => {
    for (const text of ['1', '2', '3']) producer.write(text);
    assert.throws(() => producer.write(Buffer.alloc(301)), { code: 'MESSAGE_TOO_LARGE' });
    for (const message of [undefined, '\ud800', { tags: new Set([1]) }])
      assert.throws(() => producer.write(message), { code: 'INVALID_MESSAGE' });
    producer.write('4');
    await producer.stop();
    assert.throws(() => producer.write('5'), { code: 'CLOSED' });
    assert.deepEqual(await textsIn(station), ['1', '2', '3', '4']);
  },
);

test('write asks for a pause while a full station holds it up, and ready waits for room', async (t) => {
  const { broker } = await openBroker(t);
  await broker.station({ name: 'events', maxBacklog: 10 });
  const producer = await broker.producer({ stationName: 'events' });
  const consumer = await broker.consumer({ stationName: 'events', consumerName: 'workers' });
  const total = 400;
  let [written, handled] = [0, 0];
  const writing = (async () => {
    for (; written < total; written++) if (!producer.write(Buffer.alloc(100_000))) await producer.ready();
  })();
  await new Promise((resolve) => setTimeout(resolve, 200));
  assert.ok(written < total / 2, `${written} were written to a full station`);
  await consumer.consume(() => (handled += 1));
  await writing;
  await producer.flush();
  await consumer.idle();
  assert.equal(handled, total);
});

test('a loop that heeds write lets the event loop turn', async (t) => {
  const { broker } = await openBroker(t);
  const producer = await broker.producer({ stationName: 'events' });
  const timer = { hasRung: false };
  setTimeout(() => (timer.hasRung = true), 1);
  let written = 0;
  for (; !timer.hasRung; written++) if (!producer.write('x')) await producer.ready();
  await producer.flush();
  assert.equal((await (await broker.findStation('events')).stats()).messages, written);
});

test('write serializes, and feeds every station of its producer', async (t) => {
  const { broker } = await openBroker(t);
  const producer = await broker.producer({
    stationName: ['a', 'b'],
    serialize: (value) => `<${String(value)}>`,
  });
  for (const value of ['1', '2', '3']) producer.write(value);
  await producer.flush();
  for (const name of ['a', 'b'])
    assert.deepEqual(await textsIn(await broker.findStation(name)), ['<1>', '<2>', '<3>']);
});

for (const onInvalid of ['reject', 'deadLetter']) {
  test(`with onInvalid '${onInvalid}', a written message that fails its schema becomes a dead letter`, async (t) => {
    const { broker } = await openBroker(t);
    await broker.createSchema({
      schemaName: 'numbers',
      schemaType: 'json',
      schemaContent: { type: 'number' },
    });
    const station = await broker.station({ name: 'events', schemaName: 'numbers' });
    const producer = await broker.producer({ stationName: 'events', onInvalid });
    producer.write(1);
    if (onInvalid === 'reject') assert.throws(() => producer.write([]), { code: 'SCHEMA_VIOLATION' });
    else producer.write([]);
    await producer.flush();
    assert.deepEqual([await textsIn(station), (await station.stats()).deadLetters], [['1'], 1]);
  });
}

test('a written message that cannot be stored rejects the next flush', async (t) => {
  const { broker, disk } = await openFaultyBroker(t);
  const producer = await broker.producer({ stationName: 'events' });
  disk.failingSyncs = /\.seg$/;
  producer.write('doubtful');
  await assert.rejects(producer.flush(), { code: 'STORAGE_FAILED', mayBeStored: true });
});
