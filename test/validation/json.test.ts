import assert from 'node:assert/strict';
import { test } from 'node:test';
import { enforcing, NEEDS_ID, openSharedBroker } from './scene.js';

const { broker } = await openSharedBroker();
const withSchema = (schema) => enforcing(broker, 'json', schema);

const ABOVE_ZERO = { type: 'number', minimum: 0, exclusiveMinimum: true };
const TUPLE = { items: [{ type: 'integer' }], additionalItems: false };

for (const [draft, $schema, schema, valid, invalid, reason] of [
  ['4', 'http://json-schema.org/draft-04/schema#', { id: 'urn:a:b', ...ABOVE_ZERO }, 1, 0, /must be > 0/],
  ['6', 'http://json-schema.org/draft-06/schema#', { contains: { const: 1 } }, [2, 1], [2], /must contain/],
  ['7', 'http://json-schema.org/draft-07/schema#', TUPLE, [1], [1, 2], /more than 1 items/],
  [
    '2019-09',
    'https://json-schema.org/draft/2019-09/schema',
    { dependentRequired: { card: ['cvc'] } },
    { card: 1, cvc: 2 },
    { card: 1 },
    /cvc/,
  ],
  [
    '2020-12',
    'https://json-schema.org/draft/2020-12/schema',
    { prefixItems: [{ type: 'integer' }] },
    [1, 'a'],
    ['a'],
    /\/0 must be integer/,
  ],
] as const) {
  test(`draft ${draft} is enforced, whether or not the schema names it`, async () => {
    for (const content of [{ $schema, ...schema }, schema]) {
      const { keeps, refuses } = await withSchema(content);
      await keeps(valid);
      await refuses(invalid, reason);
    }
  });
}

test('formats are checked', async () => {
  const examples = {
    email: 'ada@example.com',
    'date-time': '2024-02-29T12:00:00Z',
    uuid: '123e4567-e89b-12d3-a456-426614174000',
    ipv4: '192.0.2.1',
  };
  const formats = Object.keys(examples);
  const { keeps, refuses } = await withSchema({
    properties: Object.fromEntries(formats.map((format) => [format, { type: 'string', format }])),
  });
  await keeps(examples);
  for (const format of formats) await refuses({ [format]: 'no' }, new RegExp(`/${format} must match format`));
});

test('objects, strings and bytes are checked alike, and text is stored as it came', async () => {
  const { store, refuses } = await withSchema(NEEDS_ID);
  const text = '{ "id": 1, "big": 12345678901234567890 }\n';
  for (const form of [String, (json) => Buffer.from(json), (json) => new TextEncoder().encode(json)]) {
    assert.equal((await store(form(text))).getData().toString(), text);
    await refuses(form('{"id":"1"}'), /\/id must be integer/);
    await refuses(form('{"id":'), /not JSON/);
    await refuses(form(''), /not JSON/);
  }
  await refuses({}, /required property 'id'/);
});

test('bytes that are not UTF-8 are not JSON', async () => {
  const { refuses } = await withSchema(NEEDS_ID);
  await refuses(Buffer.from('{"id":1,"name":"Zoë"}', 'latin1'), /UTF-8/);
});

test('the failing field is named through references, lists and alternatives', async () => {
  const { refuses } = await withSchema({
    $defs: { line: { properties: { unit: { enum: ['kg', 'm'] } }, additionalProperties: false } },
    properties: {
      lines: { items: { $ref: '#/$defs/line' } },
      payer: { anyOf: [{ type: 'null' }, NEEDS_ID] },
    },
  });
  await refuses({ lines: [{}, { unit: 'lb' }] }, /\/lines\/1\/unit .*'kg', 'm'/);
  await refuses({ lines: [{ colour: 1 }] }, /\/lines\/0 .*'colour'/);
  await refuses({ payer: { id: 'x' } }, /\/payer\/id must be integer/);
});

test('a value is judged by the JSON that it becomes', async () => {
  const { roundTrip, refuses } = await withSchema({
    required: ['at'],
    properties: { at: { type: 'string' }, price: { type: 'number' }, tags: { required: ['size'] } },
  });
  assert.deepEqual(await roundTrip({ at: new Date(0), price: undefined }), {
    at: '1970-01-01T00:00:00.000Z',
  });
  await refuses({ at: undefined }, /'at'/);
  await refuses({ at: '', price: new Date(0) }, /\/price/);
  await refuses({ at: '', tags: { size: 1, toJSON: () => ({}) } }, /\/tags/);
});

test('defaults are not filled in, and nothing is coerced or removed', async () => {
  const { keeps } = await withSchema({ properties: { unit: { default: 'kg' } }, 'x-owner': 'billing' });
  await keeps({ extra: '1' });
});

test('a field named like a member of every object counts only when the message has it', async () => {
  await (await withSchema({ properties: { constructor: { type: 'string' } } })).keeps({ driver: 'Ada' });
  await (await withSchema({ required: ['constructor'] })).refuses({ driver: 'Ada' }, /constructor/);
});

test('a price in cents is a multiple of 0.01', async () => {
  const { keeps, refuses } = await withSchema({ multipleOf: 0.01 });
  await keeps(19.99);
  await refuses(19.995, /multiple of 0.01/);
});
