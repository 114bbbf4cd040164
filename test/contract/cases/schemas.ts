import assert from 'node:assert/strict';
import { test } from '../contract.js';
import { lettersIn, pick } from '../scene.js';

const NUMBER = { type: 'number' };
const VIOLATION = { code: 'SCHEMA_VIOLATION' };

const record = (...names) => ({
  type: 'record',
  name: 'Order',
  fields: names.map((name) => ({ name, type: 'int' })),
});

test('a message that fails its schema is refused and kept, until the schema is detached', async (scene) => {
  const station = await scene.station();
  await scene.enforce('json', { type: 'object', properties: { cents: NUMBER } });
  await assert.rejects(scene.produce({ cents: 'x' }, { headers: { h: 'v' } }), {
    ...VIOLATION,
    message: /cents/,
  });
  const like = { kind: 'schema', group: '', headers: { h: 'v' }, data: Buffer.from('{"cents":"x"}') };
  assert.deepEqual(pick((await station.deadLetters())[0], like), like);
  await station.update({ sendSchemaFailedMsgToDls: false });
  await assert.rejects(scene.produce(1), VIOLATION);
  await scene.broker.detachSchema({ stationName: scene.name });
  await scene.produce(2);
  await scene.statsBecome({ messages: 1, deadLetters: 1 });
});

test("a batch stores only its dead letters, or with onInvalid: 'deadLetter' the rest too", async (scene) => {
  await scene.enforce('json', NUMBER);
  const batch = [1, [], 3].map((message) => ({ message }));
  await assert.rejects((await scene.producer()).produceBatch(batch), VIOLATION);
  const results = await (await scene.producer({ onInvalid: 'deadLetter' })).produceBatch(batch);
  assert.deepEqual(
    results.map(({ sequence, invalid }) => [sequence, invalid !== undefined]),
    [
      [1, false],
      [0, true],
      [2, false],
    ],
  );
  await scene.statsBecome({ messages: 2, deadLetters: 2 });
});

test('each message is decoded by the version that it was written under', async (scene) => {
  const { broker, name } = scene;
  await scene.enforce('avro', record('a'));
  await scene.produce({ a: 1 });
  await scene.enforce('avro', record('b', 'a'));
  await scene.enforce('avro', record('b', 'a'));
  await assert.rejects(scene.produce({ a: 2 }), VIOLATION);
  await scene.produce({ a: 2, b: 3 }, { delayMs: 1 });
  await scene.statsBecome({ messages: 2 });
  await broker.activateSchema({ name, version: 1 });
  await assert.rejects(broker.activateSchema({ name, version: 3 }), { code: 'NOT_FOUND' });
  await scene.produce({ a: 4 });
  const [station, consumer] = [await scene.station(), await scene.consumer()];
  const decoded = [];
  await consumer.consume((message) => void decoded.push({ ...message.getDataDeserialized() }));
  await consumer.idle();
  assert.deepEqual(decoded, [{ a: 1 }, { a: 2, b: 3 }, { a: 4 }]);
  assert.deepEqual(
    (await station.read()).map((message) => ({ ...message.getDataDeserialized() })),
    decoded,
  );
});

test('a resent letter is checked against the active version, and enters its partition', async (scene) => {
  const station = await scene.station({ partitionsNumber: 2 });
  await scene.enforce('json', NUMBER);
  for (const message of [true, []])
    await assert.rejects(scene.produce(message, { producerPartitionNumber: 2 }), VIOLATION);
  await scene.enforce('json', { type: 'boolean' });
  assert.equal(await station.resendDeadLetters(), 2);
  await scene.statsBecome({ messages: 1, deadLetters: 1 });
  assert.equal((await station.read({ partition: 2 }))[0].getDataDeserialized(), true);
  assert.deepEqual(await lettersIn(station), [['schema', '', []]]);
});

test('schemas that are created at once all exist', async (scene) => {
  const names = ['a', 'b', 'c', 'd'].map((suffix) => `${scene.name}.${suffix}`);
  await Promise.all(
    names.map((schemaName) =>
      scene.broker.createSchema({ schemaName, schemaType: 'json', schemaContent: NUMBER }),
    ),
  );
  const listed = (await scene.broker.schemas()).map(({ name }) => name);
  assert.deepEqual(listed.filter((name) => name.startsWith(scene.name)).toSorted(), names);
});
