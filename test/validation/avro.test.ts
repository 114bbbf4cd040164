import assert from 'node:assert/strict';
import { test } from 'node:test';
import { avroRecord, enforcing, openSharedBroker } from './scene.js';

const { broker } = await openSharedBroker();
const withFields = (...fields) => enforcing(broker, 'avro', avroRecord(fields));
const ID = { name: 'id', type: 'int' };
const NOTE = { name: 'note', type: ['null', 'string'], default: null };

test('objects, JSON text and encoded bytes are all stored in the binary encoding', async () => {
  const { store } = await withFields(ID, NOTE);
  const encoded = Buffer.from('0202046869', 'hex');
  for (const message of [{ id: 1, note: 'hi' }, '{"id":1,"note":"hi"}', encoded, new Uint8Array(encoded)]) {
    const stored = await store(message);
    assert.deepEqual([stored.getData(), stored.getDataDeserialized()], [encoded, { id: 1, note: 'hi' }]);
  }
});

test('what is not a record of the type is refused', async () => {
  const { refuses } = await withFields(ID, NOTE);
  await refuses({ note: 'hi' }, /id is missing/);
  await refuses({ id: 2 ** 31 }, /id must be "int"/);
  await refuses({ id: 1, note: 5 }, /note must be/);
  await refuses({ id: 1, colour: 'red' }, /unknown field 'colour'/);
  await refuses('hello', /must be/);
  for (const hex of ['020204', '020000']) await refuses(Buffer.from(hex, 'hex'), /binary encoding/);
});

test('a missing field gets its default, and is not blamed for another that has none', async () => {
  const { roundTrip, refuses } = await withFields(ID, NOTE, { name: 'unit', type: 'string', default: 'kg' });
  assert.deepEqual(await roundTrip({ id: 1 }), { id: 1, note: null, unit: 'kg' });
  assert.doesNotMatch((await refuses({}, /id is missing/)).message, /note|unit/);
});

test('nested records are checked inside lists and unions', async () => {
  const { keeps, roundTrip, refuses } = await withFields(
    { name: 'lines', type: { type: 'array', items: avroRecord([ID, NOTE], 'Line') } },
    { name: 'gift', type: ['null', 'Line'] },
  );
  await keeps({ lines: [{ id: 1, note: 'é🙂' }], gift: null });
  assert.deepEqual(await roundTrip({ lines: [], gift: { id: 2 } }), {
    lines: [],
    gift: { id: 2, note: null },
  });
  await refuses({ lines: [{ id: 1 }, { id: 'x' }], gift: null }, /lines\.1\.id/);
  await refuses({ lines: [], gift: { id: 1, colour: 'red' } }, /gift.*colour/);
});

test('a union of records names its branch', async () => {
  const { keeps, refuses } = await withFields({
    name: 'by',
    type: [avroRecord([ID], 'Card'), avroRecord([ID], 'Cash')],
  });
  await keeps({ by: { Cash: { id: 1 } } });
  await refuses({ by: { id: 1 } }, /by must be/);
});

test('enums and maps are kept', async () => {
  const { keeps, refuses } = await withFields(
    { name: 'state', type: { type: 'enum', name: 'State', symbols: ['NEW', 'PAID'] } },
    { name: 'stock', type: { type: 'map', values: 'double' } },
  );
  await keeps({ state: 'PAID', stock: { a: 0.1 } });
  await refuses({ state: 'LOST', stock: {} }, /state must be/);
});

test('bytes take a Buffer or any Uint8Array', async () => {
  const { roundTrip, refuses } = await withFields({ name: 'blob', type: 'bytes' });
  for (const blob of [Buffer.from([0, 255]), Uint8Array.of(0, 255)])
    assert.deepEqual(await roundTrip({ blob }), { blob: Buffer.from([0, 255]) });
  await refuses({ blob: 5 }, /blob must be/);
});

test('a long is a number when that is exact, and else a BigInt', async () => {
  const { keeps, roundTrip } = await withFields({ name: 'id', type: 'long' });
  await keeps({ id: 1_700_000_000_000 });
  assert.deepEqual(await roundTrip(Buffer.from('feffffffffffffffff01', 'hex')), { id: 2n ** 63n - 1n });
  for (const id of [Number.MAX_SAFE_INTEGER, Number.MIN_SAFE_INTEGER, -(2n ** 63n)]) await keeps({ id });
});

for (const [what, type, field] of [
  ['a Map for a map', { type: 'map', values: 'int' }, new Map([['a', 1]])],
  ['a float that is too large', 'float', 1e300],
] as const) {
  test(`${what} is refused, because encoding would change it`, async () => {
    await (await withFields({ name: 'field', type })).refuses({ field }, /field/);
  });
}

test('a schema need not be a record', async () => {
  const { keeps } = await enforcing(broker, 'avro', '"string"');
  await keeps('hello');
  await keeps('{"looks":"like JSON"}');
  const list = await enforcing(broker, 'avro', { type: 'array', items: 'int' });
  await list.keeps([1, 2]);
});

test('a long takes a BigInt however it is spelled', async () => {
  for (const type of [
    { type: 'long' },
    { type: 'long', logicalType: 'timestamp-nanos' },
    ['null', { type: 'long', logicalType: 'timestamp-micros' }],
  ]) {
    const { keeps, refuses } = await withFields({ name: 'at', type });
    for (const at of [5, 2n ** 62n]) await keeps({ at });
    for (const at of [2n ** 63n, 0.5, new Date(0)]) await refuses({ at }, /at must be .*"long"/);
  }
});

const SUIT = { type: 'enum', name: 'Suit', symbols: ['HEART'] };

for (const [type, values] of [
  [
    ['null', 'long', 'double'],
    [5, 5.5, null, 2n ** 60n, 1e300],
  ],
  [
    ['int', 'long'],
    [5, 2 ** 40],
  ],
  [
    ['float', 'double'],
    [0.5, 0.1, 1e300, NaN],
  ],
  [
    ['float', 'int'],
    [2 ** 24 + 1, 1.5],
  ],
  [
    [SUIT, 'string'],
    ['HEART', 'other'],
  ],
  [
    [{ type: 'fixed', name: 'Pair', size: 2 }, 'bytes'],
    [Buffer.of(1, 2), Buffer.of(1)],
  ],
  [
    ['string', { type: 'map', values: 'string' }],
    ['a', { string: 'a' }],
  ],
] as const) {
  test(`the union ${JSON.stringify(type)} keeps bare values`, async () => {
    const { keeps } = await withFields({ name: 'field', type });
    for (const field of values) await keeps({ field });
  });
}

test('a value takes the first branch that holds it, unless it names another', async () => {
  const { store } = await withFields({
    name: 'field',
    type: ['null', 'long', 'double', avroRecord([ID], 'Card')],
  });
  const hexOf = async (field) => (await store({ field })).getData().toString('hex');
  assert.equal(await hexOf(5), '020a');
  assert.equal(await hexOf({ double: 5 }), '040000000000001440');
  assert.equal(await hexOf({ Card: { id: 1 } }), '0602');
});

test('among records, the fields pick the branch if only one has them', async () => {
  const type = [avroRecord([ID], 'Card'), avroRecord([NOTE], 'Cash')];
  const { roundTrip } = await withFields({ name: 'by', type });
  assert.deepEqual(await roundTrip({ by: { note: 'a' } }), { by: { Cash: { note: 'a' } } });
});

test('a recursive record, and defaults for longs and unions, are kept', async () => {
  const { roundTrip } = await withFields(
    { name: 'id', type: [{ type: 'long' }, 'double'], default: 7 },
    { name: 'next', type: ['null', 'Order'], default: null },
  );
  assert.deepEqual(await roundTrip({ next: { id: 1 } }), { id: 7, next: { id: 1, next: null } });
});

test('a key that decoding would drop is refused', async () => {
  const { refuses } = await withFields({ name: 'stock', type: { type: 'map', values: 'int' } });
  await refuses('{"stock":{"__proto__":1}}', /stock.*__proto__/);
});
