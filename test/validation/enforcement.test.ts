import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import {
  assertRefused,
  assertStats,
  batchOf,
  readValues,
  storedAt,
} from '../stores/local/station/helpers.js';
import { defer } from '../helpers/broker.js';
import { until } from '../helpers/until.js';
import { decodedIn, enforcing, NEEDS_ID, openSharedBroker, proto3, stationOn } from './scene.js';

const { broker } = await openSharedBroker();
const needingId = (options = {}) => enforcing(broker, 'json', NEEDS_ID, options);
const assertViolation = (promise, pattern = /\/id must be integer/) =>
  assertRefused(promise, 'SCHEMA_VIOLATION', pattern);
const lettersIn = async (station) => (await station.deadLetters()).map(({ data }) => data.toString());
const GOOD = { id: 1 };
const BAD = { id: 'x' };

for (const storageType of ['disk', 'memory']) {
  test(`a refused message is a dead letter, and uses up no sequence or msgId (${storageType})`, async () => {
    const { station, producer } = await needingId({ storageType });
    const error = await assertViolation(
      producer.produce({ message: BAD, headers: { from: 'web' }, msgId: 'a' }),
    );
    const [{ kind, reason, data, headers }] = await station.deadLetters();
    assert.deepEqual(
      [kind, reason, JSON.parse(data), headers],
      ['schema', error.message, BAD, { from: 'web' }],
    );
    assert.deepEqual(await producer.produce({ message: GOOD, msgId: 'a' }), storedAt(1));
  });

  test(`a resent letter is checked against the active version, and keeps its partition (${storageType})`, async () => {
    const { station, producer, revise } = await enforcing(broker, 'protobuf', proto3('int32 id = 1;'), {
      storageType,
      partitionsNumber: 3,
    });
    const resend = () => station.resendDeadLetters().then(() => broker.idle());
    await assertViolation(producer.produce({ message: BAD, producerPartitionNumber: 3 }), /id/);
    await resend();
    await assertStats(station, { messages: 0, deadLetters: 1 });
    await revise(proto3('string id = 1;'));
    await resend();
    await assertStats(station, { messages: 1, deadLetters: 0 });
    assert.deepEqual((await station.read({ partition: 3 }))[0].getDataDeserialized(), BAD);
  });
}

for (const [what, type, value] of [
  ['bytes', 'bytes', Buffer.from([0, 255])],
  ['a BigInt', 'int64', 2n ** 60n],
] as const) {
  test(`a letter with ${what} in it is intact when it is resent`, async () => {
    const { station, refuses, revise } = await enforcing(broker, 'protobuf', proto3(`${type} value = 1;`));
    const message = { value, note: 'long '.repeat(100) };
    await refuses(message, /note/);
    await revise(proto3(`${type} value = 1; string note = 2;`));
    await station.resendDeadLetters();
    await broker.idle();
    assert.deepEqual(await decodedIn(station), [message]);
  });
}

test('attaching and detaching apply to a producer that already exists', async () => {
  const { schemaName: name } = await needingId();
  const { station, stationName, producer } = await stationOn(broker);
  await producer.produce({ message: 1 });
  await broker.enforceSchema({ name, stationName });
  await assertViolation(producer.produce({ message: BAD }));
  await broker.detachSchema({ stationName });
  await producer.produce({ message: 2 });
  assert.deepEqual(await readValues(station), [1, 2]);
});

test('a batch with an invalid message stores only its dead letter', async () => {
  const { station, producer } = await needingId();
  await assertViolation(producer.produceBatch(batchOf([GOOD, BAD, GOOD])));
  assert.deepEqual([await readValues(station), await lettersIn(station)], [[], ['{"id":"x"}']]);
});

test('an invalid asyncProduce rejects its own call and no later one', async () => {
  const { station, producer } = await needingId();
  await assertViolation(producer.produce({ message: BAD, asyncProduce: true }));
  await producer.produce({ message: GOOD, asyncProduce: true });
  await producer.flush();
  assert.deepEqual(await readValues(station), [GOOD]);
});

test('the shortcut is checked, and one refusal among several stations keeps the message from all', async () => {
  const [open, strict] = [
    await stationOn(broker),
    await enforcing(broker, 'protobuf', proto3('int32 id = 1;')),
  ];
  const stationName = [open.stationName, strict.stationName];
  await assertViolation(broker.produce({ stationName: strict.stationName, message: BAD }), /id/);
  await assertViolation(broker.produce({ stationName, message: BAD }), /id/);
  await broker.produce({ stationName, message: GOOD });
  assert.deepEqual([await readValues(open.station), await decodedIn(strict.station)], [[GOOD], [GOOD]]);
  await assertStats(open.station, { deadLetters: 0 });
  await assertStats(strict.station, { deadLetters: 2 });
});

test('a thread that was busy while the schema was attached is checked', async (t) => {
  const { station, stationName } = await stationOn(broker);
  const [handle, gate] = [broker.share(), new Int32Array(new SharedArrayBuffer(4))];
  const options = { workerData: { handle, stationName, gate }, transferList: [handle.port], execArgv: [] };
  const thread = new Worker(new URL('./fixtures/busy-thread.js', import.meta.url), options);
  defer(t, () => thread.terminate());
  await once(thread, 'message');
  await broker.attachSchema({ name: (await needingId()).schemaName, stationName });
  Atomics.store(gate, 0, 1);
  Atomics.notify(gate, 0);
  assert.deepEqual(await once(thread, 'message'), [['fulfilled', 'SCHEMA_VIOLATION']]);
  assert.deepEqual(await readValues(station), [GOOD]);
});

test('an invalid context.produce on the pool fails its delivery', async () => {
  const [source, strict] = [await enforcing(broker, 'json', {}), await needingId()];
  const consumer = await broker.consumer({
    stationName: source.stationName,
    consumerName: 'relay',
    maxMsgDeliveries: 1,
  });
  await consumer.consume({
    module: new URL('./fixtures/relay.js', import.meta.url),
    inputs: { to: strict.stationName },
  });
  for (const message of [GOOD, BAD]) {
    await source.store(message);
    await broker.idle();
  }
  assert.deepEqual(
    [await readValues(strict.station), await lettersIn(strict.station)],
    [[GOOD], ['{"id":"x"}']],
  );
  assert.match((await source.station.deadLetters())[0].reason, /\/id must be integer/);
});

for (const sendSchemaFailedMsgToDls of [true, false]) {
  test(`with onInvalid: 'deadLetter' nothing rejects, and the letter is kept (sendSchemaFailedMsgToDls: ${sendSchemaFailedMsgToDls})`, async () => {
    const { station, stationName, refuses } = await needingId({ sendSchemaFailedMsgToDls });
    const producer = await broker.producer({ stationName, onInvalid: 'deadLetter' });
    assert.match((await producer.produce({ message: BAD })).invalid, /\/id/);
    await producer.produce({ message: BAD, asyncProduce: true });
    const results = await producer.produceBatch(batchOf([GOOD, BAD, { id: 2 }]));
    assert.deepEqual(
      results.map(({ sequence, invalid }) => [sequence, Boolean(invalid)]),
      [
        [1, false],
        [0, true],
        [2, false],
      ],
    );
    await refuses(BAD, /\/id/);
    await producer.flush();
    assert.deepEqual(await readValues(station), [GOOD, { id: 2 }]);
    // The setting decides only about the message whose produce has rejected.
    await assertStats(station, { deadLetters: sendSchemaFailedMsgToDls ? 4 : 3 });
  });
}

test('guarantee 12: a full station still takes the dead letter, and copies it to its dlsStation', async () => {
  const copies = await stationOn(broker);
  const { store, refuses } = await needingId({ maxBacklog: 1, dlsStation: copies.stationName });
  await store(GOOD);
  await refuses(BAD, /\/id/);
  await until(async () => (await copies.station.stats()).messages > 0);
  assert.deepEqual(await readValues(copies.station), [BAD]);
});
