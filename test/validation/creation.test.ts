import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { assertRefused, runProgram } from '../stores/local/station/helpers.js';
import { tempDir } from '../helpers/broker.js';
import { avroRecord, NEEDS_ID, openSharedBroker, proto3 } from './scene.js';

const { broker } = await openSharedBroker();

for (const [schemaType, what, schemaContent, place] of [
  ['json', 'a missing comma', '{\n"type": "object"\n"required": []\n}', /line 3/],
  ['json', 'a trailing comma', '{\n"type": "object",\n"required": ["id",]\n}', /line 3|"id",\]/],
  ['json', 'an unknown type', { properties: { id: { type: 'int' } } }, /\/properties\/id\/type/],
  ['json', 'a dangling reference', { $ref: '#/$defs/line' }, /#\/\$defs\/line/],
  ['json', 'a bad pattern', { pattern: '(a' }, /\(a/],
  ['json', 'an unsupported draft', { $schema: 'http://json-schema.org/draft-03/schema#' }, /draft-03/],
  ['protobuf', 'a syntax error', proto3('\nint32 id = ;\n'), /line 2/],
  ['protobuf', 'an unknown type', proto3('Money total = 1;'), /Money/],
  ['protobuf', 'a number used twice', proto3('int32 a = 7; int32 b = 7;'), /id 7/],
  ['protobuf', 'an import of its own', `${proto3('')} import "money.proto";`, /money\.proto/],
  ['protobuf', 'no message', 'syntax = "proto3";', /no message/],
  ['avro', 'an unknown type', avroRecord([{ name: 'total', type: 'Money' }]), /Money/],
  ['avro', 'a wrong default', avroRecord([{ name: 'total', type: 'int', default: 'none' }]), /total|none/],
  ['graphql', 'a syntax error', 'type Query {\n id ID }', /line 2, column 5/],
  ['graphql', 'an unknown type', 'type Query {\n total: Money }', /Money.*line 2/],
] as const) {
  test(`a ${schemaType} schema with ${what} is refused with the place`, async () => {
    const schemaName = 'invalid';
    await assertRefused(
      broker.createSchema({ schemaName, schemaType, schemaContent }),
      'INVALID_SCHEMA',
      place,
    );
    assert.ok((await broker.schemas()).every(({ name }) => name !== schemaName));
  });
}

for (const [schemaType, text] of Object.entries({
  json: JSON.stringify(NEEDS_ID, null, 2),
  avro: JSON.stringify(avroRecord([]), null, 2),
  protobuf: proto3('\n// Größe\nint32 id = 1;\n'),
  graphql: '# Größe\ntype Query {\n  id: ID\n}',
})) {
  test(`a ${schemaType} file is the same version however it was saved`, async (t) => {
    const options = { schemaName: `saved-${schemaType}`, schemaType };
    const path = join(tempDir(t), 'my schema.txt');
    await broker.createSchema({ ...options, schemaContent: text });
    for (const saved of [text, `${text}\n\n`, `\uFEFF${text.replaceAll('\n', '\r\n')}\r\n`]) {
      writeFileSync(path, saved);
      for (const schemaFilePath of [path, pathToFileURL(path)])
        assert.equal((await broker.createSchema({ ...options, schemaFilePath })).versions, 1);
    }
  });
}

test('a file that is missing or not UTF-8 is refused by its path', async (t) => {
  const schemaFilePath = join(tempDir(t), 'order.json');
  const create = () => broker.createSchema({ schemaName: 'unread', schemaType: 'json', schemaFilePath });
  await assertRefused(create(), 'INVALID_SCHEMA', /order\.json.*ENOENT/);
  writeFileSync(schemaFilePath, '{"title":"Größe"}', 'latin1');
  await assertRefused(create(), 'INVALID_SCHEMA', /order\.json as UTF-8/);
});

test('a schema needs one source and a known type', async () => {
  const valid = { schemaName: 'options', schemaType: 'json', schemaContent: '{}' };
  for (const wrong of [{ schemaFilePath: 'a.json' }, { schemaContent: undefined }, { schemaType: 'xml' }])
    await assertRefused(broker.createSchema({ ...valid, ...wrong }), 'INVALID_OPTION', /schema/);
});

test('naming an unknown schema makes no station', async () => {
  await assertRefused(broker.attachSchema({ name: 'unknown', stationName: 'never' }), 'NOT_FOUND', /unknown/);
  await assertRefused(broker.station({ name: 'never', schemaName: 'unknown' }), 'NOT_FOUND', /unknown/);
  assert.deepEqual(await broker.stations(), []);
});

test('each library is loaded by the first schema that needs it', async (t) => {
  const { stdout, stderr } = await runProgram(
    t,
    new URL('./fixtures/loaded-libraries.js', import.meta.url),
    [],
  );
  assert.deepEqual(stdout.split('\n'), ['', 'avsc', 'avsc ajv', ''], stderr);
});
