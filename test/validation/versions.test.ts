import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, drain, readValues } from '../stores/local/station/helpers.js';
import { openBroker } from '../helpers/broker.js';
import { avroRecord, decodedIn, enforcing, NEEDS_ID, openSharedBroker, proto3, stationOn } from './scene.js';

const { broker } = await openSharedBroker();

test('new content adds an active version, known content changes nothing, and activateSchema goes back', async () => {
  const { schemaName: name, revise, keeps, refuses } = await enforcing(broker, 'json', NEEDS_ID);
  const second = { name, type: 'json', version: 2, versions: 2 };
  assert.deepEqual(await revise({ required: ['sku'] }), second);
  assert.deepEqual(await revise(NEEDS_ID), second);
  await refuses({ id: 1 }, /version 2.*sku/);
  assert.deepEqual(await broker.activateSchema({ name, version: 1 }), { ...second, version: 1 });
  await keeps({ id: 1 });
  await refuses({ sku: 1 }, /version 1.*id/);
  await assertRefused(broker.activateSchema({ name, version: 3 }), 'NOT_FOUND', /no version 3/);
  const otherType = { schemaName: name, schemaType: 'avro', schemaContent: '"int"' };
  await assertRefused(broker.createSchema(otherType), 'INVALID_SCHEMA', /type json/);
});

const WRITTEN = [{ id: 1 }, { sku: 'a' }, { id: 2 }];
const VERSIONS = {
  protobuf: [proto3('int32 id = 1;'), proto3('string sku = 1;')],
  avro: [avroRecord([{ name: 'id', type: 'int' }]), avroRecord([{ name: 'sku', type: 'string' }])],
};

async function writeUnderTwoVersions(owner, type, options = {}) {
  const opened = await enforcing(owner, type, VERSIONS[type][0], options);
  await opened.store(WRITTEN[0]);
  await opened.revise(VERSIONS[type][1]);
  await opened.store(WRITTEN[1]);
  await owner.activateSchema({ name: opened.schemaName, version: 1 });
  await opened.store(WRITTEN[2]);
  return opened;
}

for (const [type, storageType] of [
  ['protobuf', 'disk'],
  ['avro', 'memory'],
]) {
  test(`every reader decodes with the version that wrote the message (${type}, ${storageType})`, async () => {
    const { station, stationName } = await writeUnderTwoVersions(broker, type, { storageType });
    await broker.detachSchema({ stationName });
    assert.deepEqual(await decodedIn(station), WRITTEN);

    const here = await drain(await broker.consumer({ stationName, consumerName: 'here' }));
    assert.deepEqual(
      here.map((message) => message.getDataDeserialized()),
      WRITTEN,
    );

    const copies = await stationOn(broker);
    const onPool = await broker.consumer({ stationName, consumerName: 'pool' });
    await onPool.consume({
      module: new URL('./fixtures/relay.js', import.meta.url),
      inputs: { to: copies.stationName },
    });
    await onPool.idle();
    assert.deepEqual(await readValues(copies.station), WRITTEN);
  });
}

test('a delayed message keeps its version', async () => {
  const { producer, stationName, revise } = await enforcing(broker, 'avro', VERSIONS.avro[0]);
  await producer.produce({ message: { id: 1 }, delayMs: 100 });
  await revise(VERSIONS.avro[1]);
  const consumer = await broker.consumer({ stationName, consumerName: 'late', batchMaxTimeToWaitMs: 30_000 });
  assert.deepEqual((await consumer.fetch())[0].getDataDeserialized(), { id: 1 });
});

test('versions, the active one and the attachment survive compaction and a restart', async (t) => {
  const first = await openBroker(t);
  const written = await writeUnderTwoVersions(first.broker, 'avro');
  await written.station.compact();
  await first.broker.close();

  const second = await openBroker(t, { dataDir: first.dataDir });
  const { station, producer } = await stationOn(second.broker, { name: written.stationName });
  assert.deepEqual(await second.broker.schemas(), [
    { name: written.schemaName, type: 'avro', version: 1, versions: 2 },
  ]);
  assert.deepEqual(await decodedIn(station), WRITTEN);
  await assertRefused(producer.produce({ message: { sku: 'b' } }), 'SCHEMA_VIOLATION', /version 1/);
});
