import assert from 'node:assert/strict';
import { test } from 'node:test';
import { enforcing, openSharedBroker, proto3 } from './scene.js';

const { broker } = await openSharedBroker();
const withFields = (fields, imports = '') => enforcing(broker, 'protobuf', `${proto3(fields)} ${imports}`);

test('objects, JSON text and encoded bytes are all stored in the binary encoding', async () => {
  const { store } = await withFields('int32 order_id = 1; string note = 2;');
  const encoded = Buffer.from('08960112026869', 'hex');
  const value = { orderId: 150, note: 'hi' };
  const json = JSON.stringify(value);
  for (const message of [value, json, Buffer.from(json), encoded, new Uint8Array(encoded)]) {
    const stored = await store(message);
    assert.deepEqual([stored.getData(), stored.getDataDeserialized()], [encoded, value]);
  }
});

test('what is not a message of the type is refused', async () => {
  const { refuses } = await withFields('int32 order_id = 1; string note = 2;');
  await refuses({ order_id: 1 }, /order_id is not a field of Order, which has: orderId, note/);
  await refuses({ orderId: 'one' }, /orderId/);
  await refuses({ orderId: 1.5 }, /orderId/);
  await refuses({ note: 1 }, /note/);
  await refuses([1], /must be an object/);
  await refuses('hello', /is a string/);
  await refuses(Buffer.from('12056869', 'hex'), /not an encoded Order/);
});

test('absent fields decode as their defaults', async () => {
  const { roundTrip } = await withFields('int64 id = 1; string note = 2; repeated bool flags = 3;');
  assert.deepEqual(await roundTrip({}), { id: 0, note: '', flags: [] });
});

test('nested and repeated messages are kept, and a mistake in one is named by its path', async () => {
  const { keeps, refuses } = await withFields('message Line { string sku = 1; } repeated Line lines = 1;');
  await keeps({ lines: [{ sku: 'é🙂' }, { sku: '' }] });
  await refuses({ lines: [{ sku: 1 }] }, /lines.*sku/);
  await refuses({ lines: [{ colour: 'red' }] }, /lines.*colour/);
  await refuses({ lines: { sku: 'a' } }, /lines/);
});

test('an enum takes a name or a number', async () => {
  const { roundTrip, refuses } = await withFields('enum State { NEW = 0; PAID = 1; } State state = 1;');
  for (const state of ['PAID', 1]) assert.deepEqual(await roundTrip({ state }), { state: 1 });
  await refuses({ state: 'LOST' }, /state/);
  await refuses({ state: 2 ** 32 + 1 }, /state/);
});

test('maps keep their keys', async () => {
  const { keeps, refuses } = await withFields(
    'map<string, int64> stock = 1; map<int64, string> names = 2; map<bool, string> answers = 3;',
  );
  await keeps({ stock: { a: 1, b: 2n ** 60n }, names: {}, answers: { true: 'yes', false: 'no' } });
  await keeps({ stock: {}, names: { '-5': 'a', '12345678': 'b', '9007199254740993': 'c' }, answers: {} });
  await refuses({ stock: { a: 'many' } }, /stock/);
});

test('a oneof takes one of its fields', async () => {
  const { keeps, refuses } = await withFields('oneof payment { string card = 1; int32 voucher = 2; }');
  await keeps({ card: 'visa' });
  await keeps({ voucher: 0 });
  await refuses({ card: 'visa', voucher: 1 }, /payment/);
});

test('a 64-bit integer is a number when that is exact, and else a BigInt', async () => {
  const { keeps, roundTrip, refuses } = await withFields(
    'int64 a = 1; uint64 b = 2; sint64 c = 3; fixed64 d = 4;',
  );
  await keeps({ a: -(2n ** 63n), b: 2n ** 64n - 1n, c: -(2n ** 53n) - 1n, d: 2n ** 63n });
  await keeps({ a: Number.MIN_SAFE_INTEGER, b: Number.MAX_SAFE_INTEGER, c: -1, d: 2 ** 32 });
  assert.deepEqual(await roundTrip({ a: 7n }), { a: 7, b: 0, c: 0, d: 0 });
  assert.equal((await roundTrip('{"a":"9007199254740993"}')).a, 2n ** 53n + 1n);
  const halves = { low: -1, high: -1 };
  assert.deepEqual(await roundTrip({ a: halves, b: halves }), { a: -1, b: 2n ** 64n - 1n, c: 0, d: 0 });
  await refuses({ a: 2n ** 63n }, /a is out of range/);
  await refuses({ b: -1 }, /b is out of range/);
});

test('bytes and floating-point numbers are kept', async () => {
  const { keeps } = await withFields('bytes blob = 1; double exact = 2; float rough = 3;');
  await keeps({ blob: Buffer.from([0, 255]), exact: 0.1, rough: 1.5 });
});

const TIMESTAMP = 'import "google/protobuf/timestamp.proto";';

test('the well-known types can be imported', async () => {
  const { keeps } = await withFields(
    'google.protobuf.Timestamp at = 1; google.protobuf.StringValue note = 2; google.protobuf.Struct more = 3;',
    `${TIMESTAMP} import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";`,
  );
  await keeps({
    at: { seconds: 1_700_000_000, nanos: 5 },
    note: { value: 'hi' },
    more: { fields: { a: { numberValue: 1 } } },
  });
});

for (const [what, type, value] of [
  ['an integer that is too large', 'int32', 2 ** 31],
  ['a float that is too large', 'float', 1e300],
  ['a map key that is too large', 'map<int32, string>', { 4294967297: 'a' }],
  ['a word for a 64-bit key', 'map<int64, string>', { abcdefgh: 'a' }],
  ['a Long whose half is too large', 'int64', { low: 2 ** 40, high: 0 }],
  ['a negative Long for an unsigned field', 'uint64', { low: -1, high: -1, unsigned: false }],
  ['a Date for a message', 'google.protobuf.Timestamp', new Date(1e12)],
  ['a Map for a map', 'map<string, string>', new Map([['a', 'b']])],
  ['text that is not base64 for bytes', 'bytes', 'hello, world'],
  ['a list of words for bytes', 'bytes', ['a', 'b']],
  ['a number in JSON text that has lost digits', 'int64', undefined],
] as const) {
  test(`${what} is refused, because encoding would change it`, async () => {
    const { refuses } = await withFields(`${type} field = 1;`, TIMESTAMP);
    await refuses(value === undefined ? '{"field":9007199254740993}' : { field: value }, /field/);
  });
}

test('messageStructName picks the type, and proto2 requires its required fields', async () => {
  const content = 'syntax = "proto2"; package shop.v1; message A {} message B { required int32 id = 1; }';
  const { keeps, refuses } = await enforcing(broker, 'protobuf', content, {}, { messageStructName: 'B' });
  await keeps({ id: 1 });
  await refuses({}, /\bid\b/);
  await refuses(Buffer.alloc(0), /\bid\b/);
});

test('descriptor.proto can be imported, for custom options', async () => {
  const { keeps } = await withFields(
    'string card = 1 [(secret) = true];',
    'import "google/protobuf/descriptor.proto"; extend google.protobuf.FieldOptions { bool secret = 50000; }',
  );
  await keeps({ card: 'visa' });
});

test('well-known files that import each other can be imported together', async () => {
  const files = ['api', 'type', 'any', 'source_context', 'compiler/plugin', 'descriptor', 'field_mask'];
  const { keeps } = await withFields(
    'google.protobuf.SourceContext source = 1;',
    `import "google/api/annotations.proto"; ${files.map((file) => `import "google/protobuf/${file}.proto";`).join('')}`,
  );
  await keeps({ source: { fileName: 'a' } });
});

test('a well-known file can be imported weakly', async () => {
  const imports = 'import weak "google/protobuf/empty.proto"; import weak "absent.proto";';
  await (await withFields('google.protobuf.Empty none = 1;', imports)).keeps({ none: {} });
});
