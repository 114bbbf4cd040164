import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { memphis } from 'ringstation';
import {
  assertRefused,
  assertStats,
  batchOf,
  drain,
  MIB,
  openStation,
  range,
  readAll,
  storedAt,
  testOnBoth,
} from '../../stores/local/station/helpers.js';
import { until } from '../../helpers/until.js';

const dataOf = (messages) => messages.map((message) => message.getData());
const bytes = Uint8Array.of(0, 1, 2, 255, 254, 253);

const PAYLOADS = [
  ['', ''],
  [Buffer.alloc(0), ''],
  ['plain', 'plain'],
  ['é漢字🙂\0', 'é漢字🙂\0'],
  ['\uFEFFmarked', '\uFEFFmarked'],
  ['a'.repeat(300) + '漢'.repeat(70_000), 'a'.repeat(300) + '漢'.repeat(70_000)],
  [bytes, bytes],
  [bytes.subarray(2, 4), [2, 255]],
  [bytes.buffer, bytes],
  [new DataView(bytes.buffer, 1, 2), [1, 2]],
  [new Uint16Array(bytes.buffer, 2, 2), [2, 255, 254, 253]],
  [new Uint8Array(new SharedArrayBuffer(3)).fill(7), [7, 7, 7]],
  [{ id: 1, tags: ['é'] }, '{"id":1,"tags":["é"]}'],
  [[], '[]'],
  [0, '0'],
  [false, 'false'],
  [null, 'null'],
  [new Date(0), '"1970-01-01T00:00:00.000Z"'],
];

testOnBoth(
  'fault: A message larger than the ring; an empty one: every kind of payload arrives whole, alone or in a batch',
  {},
  async ({ station, producer, join }) => {
    for (const [message] of PAYLOADS) await producer.produce({ message });
    await producer.produceBatch(PAYLOADS.map(([message]) => ({ message })));
    const expected = [...PAYLOADS, ...PAYLOADS].map(([, stored]) => Buffer.from(stored));
    assert.deepEqual(dataOf(await readAll(station)), expected);
    assert.deepEqual(dataOf(await drain(await join())), expected);
    await station.compact();
    assert.deepEqual(dataOf(await readAll(station)), expected);
  },
);

testOnBoth(
  'fault: A message larger than the ring; an empty one: each keeps its place among small ones',
  {},
  async ({ station, producer, join }) => {
    const sent = [1, 5 * MIB + 3, 0, 8 * MIB, 2, MIB, 2 * MIB, 3].map((size) => randomBytes(size));
    const consumer = await join();
    const results = await Promise.all(sent.map((message) => producer.produce({ message })));
    assert.deepEqual(
      results,
      range(1, 8).map((sequence) => storedAt(sequence)),
    );
    for (const received of [await readAll(station), await drain(consumer)])
      assert.deepEqual(
        dataOf(received).map((data, index) => data.equals(sent[index])),
        sent.map(() => true),
      );
  },
);

test('a message of 64 MiB survives a restart', async (t) => {
  const { producer, restart } = await openStation(t, { maxMessageBytes: 64 * MIB, compression: false });
  const message = Buffer.alloc(64 * MIB, randomBytes(1021));
  await producer.produce({ message, headers: { size: 'largest' }, ackWaitSec: Infinity });
  const [stored] = await (await restart()).station.read();
  assert.ok(stored.getData().equals(message));
});

testOnBoth(
  'fault: A message or headers over the limit: the size limit counts bytes, and is exact',
  { maxMessageBytes: 10 },
  async ({ station, producer }) => {
    for (const message of [Buffer.alloc(11), 'é'.repeat(5) + 'a', { a: 'bcd' }]) {
      const error = await assertRefused(
        producer.produce({ message }),
        'MESSAGE_TOO_LARGE',
        /11 bytes.*maxMessageBytes: 10/,
      );
      assert.equal(error.mayBeStored, false);
    }
    await producer.produceBatch(batchOf([Buffer.alloc(10), 'é'.repeat(5)]));
    await assertStats(station, { messages: 2, bytes: 20 });
  },
);

test('guarantee 7: a buffer may be reused as soon as the call returns', async (t) => {
  const { broker, station, producer } = await openStation(t);
  const ways = [
    (message) => broker.produce({ stationName: 'orders', message }),
    (message) => producer.produce({ message }),
    (message) => producer.produce({ message, asyncProduce: true }),
    (message) => producer.produceBatch([{ message }]),
  ];
  for (const send of ways) {
    for (const size of [16, 3 * MIB]) {
      const buffer = Buffer.alloc(size);
      const calls = range(1, 3).map((fill) => send(buffer.fill(fill)));
      buffer.fill(0);
      await Promise.all(calls);
      await producer.flush();
      const intact = dataOf(await readAll(station)).map((data, index) => data.equals(buffer.fill(index + 1)));
      assert.deepEqual(intact, [true, true, true]);
      await station.purge();
    }
  }
});

testOnBoth(
  'guarantee 7: changing what was read does not change what is stored',
  {},
  async ({ station, producer, join }) => {
    await producer.produce({ message: 'kept' });
    (await station.read())[0].getData().fill(0);
    (await drain(await join('first')))[0].getData().fill(0);
    assert.deepEqual(dataOf(await station.read()), [Buffer.from('kept')]);
    assert.deepEqual(dataOf(await drain(await join('second'))), [Buffer.from('kept')]);
  },
);

testOnBoth(
  'fault: A header named __proto__; a station named ../x: headers arrive as plain text, with their own message',
  {},
  async ({ station, producer, join }) => {
    const odd = JSON.parse('{"__proto__":"a","constructor":"b","toJSON":"c","":"","É\\n":"\\"🙂\\u0000"}');
    const built = memphis.headers();
    built.add('__proto__', 'built');
    await producer.produceBatch(
      [undefined, odd, {}, built, undefined].map((headers) => ({ message: 1, headers })),
    );
    for (const messages of [await station.read(), await drain(await join())]) {
      assert.deepEqual(
        messages.map((message) => Object.entries(message.getHeaders())),
        [[], Object.entries(odd), [], [['__proto__', 'built']], []],
      );
    }
  },
);

testOnBoth(
  'guarantee 7: a payload stays valid while the ring goes round, and after a purge',
  {},
  async ({ station, producer, join }) => {
    const held = [];
    await (await join()).consume((message) => void held.push(message));
    const sent = range(1, 100).map((fill) => Buffer.alloc(100_000, fill));
    for (const message of sent) await producer.produce({ message });
    await until(() => held.length === sent.length);
    await station.purge();
    await producer.produceBatch(batchOf(sent.toReversed()));
    for (const [index, data] of dataOf(held.slice(0, sent.length)).entries()) {
      assert.ok(data.equals(sent[index]), `message ${index + 1}`);
      assert.ok(data.buffer instanceof ArrayBuffer, 'it is not shared memory');
    }
  },
);

test('serialize encodes each message, even into one buffer', async (t) => {
  const { broker, join } = await openStation(t);
  const scratch = Buffer.alloc(4);
  const serialize = (number) => (scratch.writeInt32BE(number), scratch);
  const producer = await broker.producer({ stationName: 'orders', serialize });
  await producer.produce({ message: -1 });
  await producer.produceBatch(batchOf([2, 3]));
  const received = await drain(await join('billing', { deserialize: (data) => data.readInt32BE() }));
  assert.deepEqual(
    received.map((message) => message.getDataDeserialized()),
    [-1, 2, 3],
  );
});

test('a serialize that throws, or returns no bytes, rejects the call', async (t) => {
  const { broker, station } = await openStation(t);
  const producer = await broker.producer({ stationName: 'orders', serialize: (message) => message.id });
  const error = await assertRefused(
    producer.produce({ message: null }),
    'INVALID_MESSAGE',
    /serialize threw/,
  );
  assert.ok(error.cause instanceof TypeError);
  await assertRefused(producer.produce({ message: { id: 7 } }), 'INVALID_MESSAGE', /returned 7/);
  await assertStats(station, { messages: 0 });
});
