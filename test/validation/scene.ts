import assert from 'node:assert/strict';
import { after } from 'node:test';
import { assertRefused, readAll } from '../stores/local/station/helpers.js';
import { openBroker } from '../helpers/broker.js';

/** A broker for all the tests of a file. */
export const openSharedBroker = () => openBroker({ after });

let stationCount = 0;

/** A station, by default a new one, with a producer for it. */
export async function stationOn(broker, options = {}) {
  const { name: stationName = `station-${++stationCount}` } = options;
  const station = await broker.station({ name: stationName, ...options });
  return { stationName, station, producer: await broker.producer({ stationName }) };
}

export const decodedIn = async (station) =>
  (await readAll(station)).map((message) => message.getDataDeserialized());

let schemaCount = 0;

/** A new station that enforces a new schema. */
export async function enforcing(broker, schemaType, schemaContent, options = {}, schemaOptions = {}) {
  const schemaName = `schema-${++schemaCount}`;
  const revise = (content) =>
    broker.createSchema({ schemaName, schemaType, schemaContent: content, ...schemaOptions });
  await revise(schemaContent);
  const opened = await stationOn(broker, { schemaName, ...options });
  const store = async (message) => {
    const { sequence } = await opened.producer.produce({ message });
    return (await opened.station.read({ from: sequence, limit: 1 }))[0];
  };
  const roundTrip = async (message) => (await store(message)).getDataDeserialized();
  return {
    ...opened,
    schemaName,
    revise,
    store,
    roundTrip,
    keeps: async (message) => assert.deepEqual(await roundTrip(message), message),
    refuses: (message, pattern) =>
      assertRefused(opened.producer.produce({ message }), 'SCHEMA_VIOLATION', pattern),
  };
}

export const NEEDS_ID = { type: 'object', required: ['id'], properties: { id: { type: 'integer' } } };

export const avroRecord = (fields, name = 'Order') => ({ type: 'record', name, fields });
export const proto3 = (fields) => `syntax = "proto3"; message Order { ${fields} }`;
