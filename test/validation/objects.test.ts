import assert from 'node:assert/strict';
import { test } from 'node:test';
import avro from 'avsc';
import { parse } from 'graphql';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { z as z3 } from 'zod/v3';
import { assertRefused } from '../stores/local/station/helpers.js';
import { avroRecord, enforcing, NEEDS_ID, openSharedBroker } from './scene.js';

const { broker } = await openSharedBroker();
const MAIL = z.object({ to: z.email(), retries: z.int().default(3) });

test('a zod schema takes what zod takes as input', async () => {
  const { keeps, refuses } = await enforcing(broker, 'json', MAIL);
  await keeps({ to: 'ada@example.com', extra: 1 });
  await refuses({ to: 'nobody' }, /\/to/);
  await refuses({}, /'to'/);
});

test('a JSON Schema that zod has made is taken as it is', async () => {
  const { refuses } = await enforcing(broker, 'json', z.toJSONSchema(MAIL));
  await refuses({ to: 'ada@example.com', retries: 1, extra: 1 }, /'extra'/);
});

const STANDARD = { '~standard': { version: 1, vendor: 'own', jsonSchema: { input: () => NEEDS_ID } } };

for (const [what, schema] of Object.entries({
  'an object with Standard JSON Schema': STANDARD,
  'a function with Standard JSON Schema': Object.assign(() => {}, STANDARD),
  'an object with toJSONSchema()': { toJSONSchema: () => NEEDS_ID },
})) {
  test(`${what} is converted`, async () => {
    const { keeps, refuses } = await enforcing(broker, 'json', schema);
    await keeps({ id: 1 });
    await refuses({ id: 'x' }, /\/id/);
  });
}

for (const [what, schemaContent, reason, schemaType = 'json'] of [
  ['a zod 3 schema', z3.object({ to: z3.string() }), /ZodObject.*convert it/],
  ['a zod/mini schema', mini.object({ to: mini.string() }), /convert it/],
  ['a zod schema that JSON Schema cannot express', z.object({ at: z.date() }), /Date/],
  ['a zod schema inside a plain one', { properties: { to: z.email() } }, /'to'.*given whole/],
  ['a validator made of plain objects', { type: 'object', entries: {}, '~run'() {} }, /'~run'/],
  ['a RegExp for a pattern', { pattern: /a/ }, /'pattern'/],
  ['a Buffer', Buffer.from(JSON.stringify(NEEDS_ID)), /schemaFilePath/],
  ['a URL', new URL('file:///order.json'), /schemaFilePath/],
  ['a module', await import('node:os'), /whole module/],
  ['a Promise', Promise.resolve(NEEDS_ID), /Promise/],
  ['a list of fields', { id: { type: 'integer' }, to: { type: 'string' } }, /allow everything/],
  ['a zod schema for Avro', MAIL, /ZodObject/, 'avro'],
  ['a parsed GraphQL schema', parse('type Query { id: ID }'), /its text/, 'graphql'],
] as const) {
  test(`${what} is refused as schemaContent`, async () => {
    await assertRefused(
      broker.createSchema({ schemaName: 'refused', schemaType, schemaContent }),
      'INVALID_SCHEMA',
      reason,
    );
  });
}

test("avsc's own type stands for its schema", async () => {
  const type = avro.Type.forSchema(avroRecord([{ name: 'id', type: 'int' }]));
  const { roundTrip } = await enforcing(broker, 'avro', type);
  assert.deepEqual(await roundTrip({ id: 1 }), { id: 1 });
});
