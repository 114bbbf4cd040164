import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker } from '../helpers/broker.js';
import { until } from '../helpers/until.js';

test('stats show the routes of sinks, the consumers of groups and the use of the pool', async (t) => {
  const { broker } = await openBroker(t);
  assert.deepEqual((await broker.stats()).pool, { size: 2, threads: [] });
  await broker.attachSink({ stationName: 'in', name: 'route', headerName: 'to' });
  await broker.consumer({ stationName: 'in', consumerName: 'audit' });
  await broker.produce({ stationName: 'in', message: 'x', headers: { to: 'b,a' } });
  await broker.idle();
  await (await broker.findStation('in')).purge();

  const { stations, pool } = await broker.stats();
  const { produced, messages, groups, sinks } = stations.find(({ name }) => name === 'in');
  assert.deepEqual([produced, messages, groups[0].consumers], [1, 0, 1]);
  assert.deepEqual(
    [sinks[0].headerName, sinks[0].toStation, sinks[0].destinations],
    ['to', undefined, ['a', 'b']],
  );
  assert.equal(pool.threads.length, 2);
  assert.ok(pool.threads.some(({ activeMs }) => activeMs > 0));
});

test('a group can be moved without a consumer', async (t) => {
  const { broker } = await openBroker(t);
  const station = await broker.station({ name: 'events', partitionsNumber: 2 });
  const producer = await broker.producer({ stationName: 'events' });
  await producer.produceBatch(Array.from({ length: 10 }, () => ({ message: 'x' })));
  await (await broker.consumer({ stationName: 'events', consumerName: 'audit', ordered: 'key' })).destroy();
  const lag = async () => (await station.stats()).groups[0].lag;

  await station.seekGroup('audit', { sequence: 4, partition: 2 });
  assert.equal(await lag(), 7);
  await station.seekGroup('audit', { time: Date.now() + 1000 });
  assert.equal(await lag(), 0);
  await assert.rejects(station.seekGroup('other', { sequence: 1 }), { code: 'NOT_FOUND' });
  await assert.rejects(station.seekGroup('audit', { sequence: 1, partition: 3 }), { code: 'INVALID_OPTION' });
});

test('maxBytes ends a page or a fetch with the message that reaches it', async (t) => {
  const { broker } = await openBroker(t);
  const producer = await broker.producer({ stationName: 'events' });
  await producer.produceBatch(
    [10, 10, 500_000, 500_000, 500_000].map((size) => ({ message: Buffer.alloc(size) })),
  );
  const station = await broker.findStation('events');
  const consumer = await broker.consumer({ stationName: 'events', consumerName: 'audit' });
  assert.equal((await station.read({ maxBytes: 1000 })).length, 3);
  const pages = [await consumer.fetch({ maxBytes: 1000 }), await consumer.fetch({ maxBytes: 1 })];
  assert.deepEqual(
    pages.map((page) => page.length),
    [3, 1],
  );
  for (const message of pages.flat()) message.deadLetter();
  await until(async () => (await station.stats()).deadLetters === 4);
  assert.equal((await station.deadLetters({ maxBytes: 20 })).length, 2);
});
