import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { assertRefused, assertStats, MIB, openStation, storedAt } from '../stores/local/station/helpers.js';
import { openBroker } from '../helpers/broker.js';

const label = (value) => inspect(value, { breakLength: Infinity, maxStringLength: 12 });

/** Each case is `[input, pattern, code]`, and becomes a subtest. */
async function assertEachRefused(t, call, cases) {
  for (const [input, pattern, code = 'INVALID_OPTION'] of cases)
    await t.test(label(input), async () => {
      await assertRefused(call(input), code, pattern);
    });
}

test('fault: A header named __proto__; a station named ../x: a bad name is refused wherever a name is taken', async (t) => {
  const { broker, station } = await openStation(t);
  const uses = [
    (name) => broker.station({ name }),
    (name) => broker.producer({ stationName: name }),
    (name) => broker.producer({ stationName: ['fine', name] }),
    (name) => broker.producer({ stationName: 'fine', producerName: name }),
    (name) => broker.produce({ stationName: name, message: 1 }),
    (name) => broker.consumer({ stationName: name, consumerName: 'fine' }),
    (name) => broker.consumer({ stationName: 'fine', consumerName: name }),
    (name) => broker.consumer({ stationName: 'fine', consumerName: 'fine', consumerGroup: name }),
    (name) => station.deleteGroup(name),
  ];
  for (const name of [
    '',
    '../x',
    'a/b',
    '.a',
    'a.',
    '-a',
    'a_',
    'a b',
    'a\n',
    'é',
    '\u212A',
    'a'.repeat(129),
    7,
    null,
  ])
    for (const use of uses) await assertRefused(use(name), 'INVALID_NAME', /1 to 128/);
  assert.equal((await broker.stations()).length, 1);
});

test('names are lower-cased, and may be 1 to 128 long', async (t) => {
  const { broker } = await openBroker(t);
  const names = ['7', 'A'.repeat(128), 'Constructor', 'My_Orders.v2-eu'];
  for (const name of names) await broker.station({ name });
  const consumer = await broker.consumer({ stationName: 'CONSTRUCTOR', consumerName: 'Billing' });
  assert.deepEqual([consumer.name, consumer.group], ['billing', 'billing']);
  assert.deepEqual(
    (await broker.stations()).map(({ name }) => name),
    names.map((name) => name.toLowerCase()),
  );
});

test('a name with a comma stays invalid after a list of its parts was used', async (t) => {
  const { broker } = await openBroker(t);
  await broker.produce({ stationName: ['a', 'b'], message: 1 });
  await assertRefused(broker.produce({ stationName: 'a,b', message: 2 }), 'INVALID_NAME');
});

test('a bad station option is refused, and leaves nothing behind', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  await assertEachRefused(t, (options) => broker.station({ name: 'orders', ...options }), [
    [{ name: undefined }, /needs the option name/],
    [{ partitions: 2 }, /no option 'partitions'.*partitionsNumber/],
    [{ storageType: 'file' }, /'disk', 'memory'.*'file'/],
    [{ durability: 'none' }, /'fsync', 'write'/],
    [{ retentionType: 'messages' }, /retentionValue/],
    [{ retentionType: 'bytes' }, /retentionValue/],
    [{ retentionType: 'messages', retentionValue: 1.5 }, /whole number.*1\.5/],
    [{ retentionValue: 0 }, /retentionValue.*above 0/],
    [{ retentionValue: NaN }, /retentionValue.*NaN/],
    [{ partitionsNumber: 0 }, /partitionsNumber/],
    [{ partitionsNumber: '2' }, /partitionsNumber.*'2'/],
    [{ idempotencyWindowMs: -1 }, /idempotencyWindowMs.*-1/],
    [{ maxBacklog: 0 }, /maxBacklog/],
    [{ maxMemoryBytes: 0 }, /maxMemoryBytes/],
    [{ maxMessageBytes: 64 * MIB + 1 }, /67108864.*67108865/],
    [{ compression: 'yes' }, /true or false/],
    [{ dlsStation: 'Orders' }, /another station/],
    [{ tieredStorageEnabled: true }, /archiveDir/],
    [{ replicas: 3 }, /replicas is 3/, 'UNSUPPORTED'],
  ]);
  assert.deepEqual(await broker.stations(), []);
  assert.deepEqual(readdirSync(join(dataDir, 'stations')), []);
});

test('a bad producer or consumer option is refused, and creates no station', async (t) => {
  const { broker } = await openBroker(t);
  await assertEachRefused(t, (options) => broker.producer(options), [
    [undefined, /stationName/],
    ['orders', /an object, and are a string/],
    [{ stationName: [] }, /at least one/],
    [{ stationName: 'orders', serialize: 'json' }, /serialize.*function/],
  ]);
  await assertEachRefused(t, (more) => broker.consumer({ stationName: 'a', consumerName: 'b', ...more }), [
    [{ consumerName: undefined }, /consumerName/],
    [{ parallelism: 0 }, /parallelism/],
    [{ ordered: true }, /'key', 'partition'/],
    [{ retry: { interval: 1 } }, /'interval'.*intervalMs/],
    [{ startConsumeFromSequence: 2, lastMessages: 1 }, /exclude each other/],
    [{ consumerPartitionKey: 'a', consumerPartitionNumber: 1 }, /exclude each other/],
    [{ consumerPartitionNumber: 2 }, /no partition 2/],
  ]);
  assert.deepEqual(await broker.stations(), []);
});

test('fault: A message or headers over the limit: a bad message is refused by its own call, and the producer goes on', async (t) => {
  const { station, producer } = await openStation(t);
  const circular = {};
  circular.self = circular;
  const notJson = [
    undefined,
    () => {},
    Symbol('x'),
    1n,
    NaN,
    circular,
    new Map(),
    new Set(),
    Promise.resolve(),
  ];
  const cases = [
    ...notJson.map((message) => [{ message }, /bytes, a string or a JSON value/, 'INVALID_MESSAGE']),
    [{ key: 'a' }, /no option 'key'.*producerPartitionKey/],
    [{ headers: { attempt: 1 } }, /'attempt'.*a string/],
    [{ headers: ['a'] }, /headers/],
    [{ headers: new Map([['a', 'b']]) }, /headers/],
    [{ headers: { a: 'x'.repeat(65_536) } }, /headers.*65536/, 'MESSAGE_TOO_LARGE'],
    [{ msgId: 7 }, /msgId/],
    [{ msgId: '' }, /msgId/],
    [{ msgId: 'é'.repeat(129) }, /258 bytes.*256/, 'MESSAGE_TOO_LARGE'],
    [{ producerPartitionKey: 'k'.repeat(1025) }, /1025 bytes.*1024/, 'MESSAGE_TOO_LARGE'],
    [{ producerPartitionNumber: 0 }, /producerPartitionNumber/],
    [{ producerPartitionNumber: 2 }, /no partition 2/],
    [{ producerPartitionKey: 'a', producerPartitionNumber: 1 }, /exclude each other/],
    [{ delayMs: -1 }, /delayMs/],
    [{ delayMs: Infinity }, /delayMs.*finite/],
    [{ ackWaitSec: 0 }, /ackWaitSec/],
    [{ asyncProduce: 'yes' }, /asyncProduce/],
  ];
  for (const asyncProduce of [false, true])
    await assertEachRefused(
      t,
      (options) => producer.produce({ message: 1, asyncProduce, ...options }),
      cases,
    );
  await assertRefused(producer.produce('hello'), 'INVALID_OPTION', /\{ message \}/);
  assert.deepEqual(await producer.produce({ message: 1 }), storedAt(1));
  await assertStats(station, { messages: 1 });
});

test('a bad option of read is refused', async (t) => {
  const { station } = await openStation(t, { partitionsNumber: 2 });
  await assertEachRefused(t, (options) => station.read(options), [
    [{ partition: 3 }, /no partition 3.*1 to 2/],
    [{ from: -1 }, /from/],
    [{ limit: 0 }, /limit/],
    [{ offset: 1 }, /no option 'offset'/],
  ]);
});

test('a bad update changes nothing', async (t) => {
  const { station } = await openStation(t);
  const before = station.options;
  await assertEachRefused(t, (options) => station.update({ maxBacklog: 5, ...options }), [
    [{ storageType: 'memory' }, /storageType/],
    [{ partitionsNumber: 2 }, /partitionsNumber/],
    [{ name: 'other' }, /no option 'name'/],
    [{ retentionType: 'bytes' }, /retentionValue/],
    [{ tieredStorageEnabled: true }, /archiveDir/],
  ]);
  assert.deepEqual(station.options, before);
});
