import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { memphis } from 'ringstation';
import { enforcing, openSharedBroker, stationOn } from '../../validation/scene.js';
import { assertRefused, assertStats, batchOf, readValues } from '../../stores/local/station/helpers.js';

const { broker } = await openSharedBroker();

class Account {
  #cents = 5;
  get cents() {
    return this.#cents;
  }
}
class Point {
  x = 1;
  y = undefined;
}
// oxlint-disable-next-line typescript/no-extraneous-class -- an instance that has nothing to lose
class Ping {}

const LOST = {
  'a Set': new Set(['a']),
  'a Map': new Map([['a', 1]]),
  'a Map of another realm': runInNewContext('new Map([[1, 2]])'),
  'an Error': new Error('lost'),
  'an Error with a code': Object.assign(new Error('lost'), { code: 'ENOENT' }),
  'a RegExp': /a/,
  'a Promise': Promise.resolve(1),
  'an ArrayBuffer': new ArrayBuffer(1),
  'a typed array': Float32Array.of(1),
  'a Uint8Array': Uint8Array.of(1),
  'a Blob': new Blob(['a']),
  'an iterator': [1].values(),
  URLSearchParams: new URLSearchParams('a=1'),
  NaN: NaN,
  Infinity: -Infinity,
  'a boxed NaN': Object(NaN),
  'an invalid Date': new Date('never'),
  'private state': new Account(),
  'inherited data': Object.create({ a: 1 }),
  'only symbol keys': { [Symbol('greater')]: 5 },
  'only functions': { run() {} },
  'a Set from toJSON': { toJSON: () => new Set([1]) },
};

let freshCount = 0;
/** Through a station that is not open yet, so that the message is copied first. */
const produceFirst = (message, stationName = `fresh-${++freshCount}`) =>
  broker.produce({ stationName, message });

for (const [what, value] of Object.entries(LOST)) {
  test(`${what} inside a message is refused with its path`, async () => {
    const { station, producer } = await stationOn(broker);
    const message = { id: 1, lines: [{}, { 'the tags': value }] };
    const path = /message\.lines\[1\]\['the tags'\] is /;
    await assertRefused(producer.produce({ message }), 'INVALID_MESSAGE', path);
    await assertRefused(producer.produceBatch(batchOf([1, message])), 'INVALID_MESSAGE', path);
    await assertRefused(produceFirst(message), 'INVALID_MESSAGE', path);
    await assertStats(station, { messages: 0 });
  });
}

test('what an array would hold as null is refused', async () => {
  const { producer } = await stationOn(broker);
  const sparse = Object.assign([1], { 2: 3 });
  for (const list of [[1, undefined], sparse, [1, () => 2], [1, Symbol('a')], [1, { toJSON() {} }]]) {
    await assertRefused(producer.produce({ message: { list } }), 'INVALID_MESSAGE', /message\.list\[1\]/);
    await assertRefused(produceFirst({ list }), 'INVALID_MESSAGE', /message\.list\[1\]/);
  }
});

test('what JSON has a customary form for is stored in that form', async () => {
  const { station, producer } = await stationOn(broker);
  const pairs = [
    [
      { a: null, b: {}, c: [], d: Object.create(null) },
      { a: null, b: {}, c: [], d: {} },
    ],
    [{ a: undefined }, {}],
    [{ a: 1, describe() {} }, { a: 1 }],
    [
      [new Point(), new Ping(), Object('a')],
      [{ x: 1 }, {}, 'a'],
    ],
    [
      [new Date(0), new URL('file:///a')],
      ['1970-01-01T00:00:00.000Z', 'file:///a'],
    ],
    [[Buffer.of(1)], [{ type: 'Buffer', data: [1] }]],
    [
      [Object.assign(new Set([1]), { toJSON: () => [1] }), { toJSON: () => null }],
      [[1], null],
    ],
    [{ name: { toJSON: (key) => key } }, { name: 'name' }],
    [runInNewContext('({ a: {}, b: [null] })'), { a: {}, b: [null] }],
    [{ half: '\uD83D' }, { half: '\uD83D' }],
  ];
  for (const [index, [message, stored]] of pairs.entries()) {
    await producer.produce({ message });
    await produceFirst(message, `customary-${index}`);
    assert.deepEqual(await readValues(await broker.station({ name: `customary-${index}` })), [stored]);
  }
  assert.deepEqual(
    await readValues(station),
    pairs.map(([, stored]) => stored),
  );
});

test('a toJSON that throws is an invalid message, also before the station is open', async () => {
  await assertRefused(produceFirst({ toJSON: () => assert.fail('no form') }), 'INVALID_MESSAGE', /no form/);
});

test('a JSON Schema does not let a Set pass as an empty object', async () => {
  const { station, producer } = await enforcing(broker, 'json', { properties: { tags: { type: 'object' } } });
  await assertRefused(
    producer.produce({ message: { tags: new Set([1]) } }),
    'INVALID_MESSAGE',
    /message\.tags/,
  );
  await assertStats(station, { messages: 0, deadLetters: 0 });
});

test('a Set in context.produce fails the delivery', async () => {
  const { station, stationName, producer } = await stationOn(broker);
  const consumer = await broker.consumer({ stationName, consumerName: 'relay', maxMsgDeliveries: 1 });
  await consumer.consume(async (_, context) => {
    await context.produce({ stationName: 'relayed', message: { tags: new Set([1]) } });
  });
  await producer.produce({ message: 1 });
  await broker.idle();
  assert.match((await station.deadLetters())[0].reason, /message\.tags is Set/);
});

test('a lone surrogate in a string message or a key is refused on every path', async () => {
  const { station, stationName, producer } = await stationOn(broker);
  const message = 'cut 🙂'.slice(0, 5);
  const serializing = await broker.producer({ stationName, serialize: String });
  await Promise.all([
    producer.produce({ message: 'whole 🙂', asyncProduce: true }),
    ...[
      producer.produce({ message, asyncProduce: true }),
      producer.produce({ message }),
      producer.produceBatch(batchOf(['a', message])),
      serializing.produce({ message }),
      produceFirst(message),
    ].map((call) => assertRefused(call, 'INVALID_MESSAGE', /lone surrogate.* index 4/)),
  ]);
  await assertRefused(
    producer.produce({ message: 1, producerPartitionKey: message }),
    'INVALID_OPTION',
    /producerPartitionKey.*well-formed/,
  );
  await producer.flush();
  await assertStats(station, { messages: 1 });
});

for (const [what, payload, result, reason] of [
  ['returns a Set', btoa('1'), { processedMessage: { tags: new Set([1]) } }, /processedMessage\.tags is Set/],
  ['returns a Map of headers', btoa('1'), { processedHeaders: new Map([['a', 'b']]) }, /processedHeaders/],
  ['is given JSON that is not UTF-8', btoa('"Zoë"'), {}, /not UTF-8/],
  ['is given a payload that is not base64', `{"${btoa('123')}"}`, {}, /base64/],
] as const) {
  test(`a message fails if its function ${what}`, async () => {
    const { messages, failed_messages: failed } = await memphis.createFunction(
      { messages: [{ headers: {}, payload }] },
      (processedMessage, processedHeaders) => ({ processedMessage, processedHeaders, ...result }),
      true,
    );
    assert.deepEqual(messages, []);
    assert.match(failed[0].error, reason);
  });
}
