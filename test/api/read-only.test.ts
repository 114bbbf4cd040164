import assert from 'node:assert/strict';
import { appendFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { connect } from 'ringstation';
import { openBroker, tempDir } from '../helpers/broker.js';
import { contentsOf } from '../helpers/contents.js';
import { textsOf } from '../helpers/lists.js';
import { until } from '../helpers/until.js';

test('a read-only broker follows a running app', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  const { broker: observer } = await openBroker(t, { dataDir, readOnly: true });
  assert.deepEqual(await observer.stations(), []);

  const own = await broker.station({ name: 'events', durability: 'write' });
  await broker.produce({ stationName: 'events', message: 'one' });
  await broker.produce({ stationName: 'events', message: 'later', delayMs: 1e9 });
  const station = await observer.findStation('events');
  assert.deepEqual(textsOf(await station.read()), ['one']);

  await broker.createSchema({ schemaName: 'count', schemaType: 'avro', schemaContent: '"int"' });
  await broker.attachSchema({ name: 'count', stationName: 'events' });
  await broker.produce({ stationName: 'events', message: 7 });
  assert.equal((await station.read({ from: 2 }))[0].getDataDeserialized(), 7);
  assert.equal((await observer.findStation('events')).options.schemaName, 'count');

  const consumer = await broker.consumer({ stationName: 'events', consumerName: 'audit' });
  const [first, second] = await consumer.fetch();
  first.ack();
  second.deadLetter('no good');
  await consumer.destroy();
  await until(
    async () => (await own.stats()).deadLetters === 1 && (await station.stats()).groups[0].lag === 0,
  );
  assert.deepEqual(await station.stats(), await own.stats());
  assert.deepEqual(await station.deadLetters(), await own.deadLetters());

  await own.destroy();
  await assert.rejects(station.read(), { code: 'STATION_DESTROYED' });
  assert.equal(await observer.findStation('events'), undefined);
});

test('a read-only broker misses no message while segments roll and are compressed', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  const own = await broker.station({ name: 'events' });
  const station = await (await openBroker(t, { dataDir, readOnly: true })).broker.findStation('events');
  const sent = Array.from({ length: 300 }, (_, index) => `${index}`);
  const load = (async () => {
    for (const message of sent) {
      await broker.produce({ stationName: 'events', message });
      if (message.endsWith('0')) await own.compact();
    }
  })();
  const seen = [];
  while (seen.length < sent.length) seen.push(...textsOf(await station.read({ from: seen.length + 1 })));
  await load;
  assert.deepEqual(seen, sent);
});

test('a read-only broker changes nothing, not even what an opening would mend', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  await broker.produce({ stationName: 'events', message: 'sealed' });
  await (await broker.findStation('events')).compact();
  await broker.produce({ stationName: 'events', message: 'due', delayMs: 200 });
  await broker.close();
  const log = join(dataDir, 'stations/events/1');
  rmSync(join(log, '0000000000000001.segz.idx'));
  appendFileSync(join(log, '0000000000000002.seg'), 'half a frame');
  writeFileSync(join(log, 'stray.tmp'), '');
  writeFileSync(join(log, '../.DS_Store'), '');
  const before = contentsOf(dataDir);

  const { broker: observer } = await openBroker(t, { dataDir, readOnly: true });
  const station = await observer.findStation('events');
  assert.equal(textsOf(await station.read())[0], 'sealed');
  assert.equal((await observer.stats()).stations.length, 1);
  const changes = [
    () => observer.produce({ stationName: 'events', message: 'x' }),
    () => observer.consumer({ stationName: 'events', consumerName: 'a' }),
    () => observer.station({ name: 'new' }),
    () => observer.destroyStation('events'),
    () => observer.createSchema({ schemaName: 'a', schemaType: 'json', schemaContent: {} }),
    () => station.update({ compression: false }),
    ...['purge', 'compact', 'destroy', 'dropDeadLetters'].map((name) => () => station[name]()),
  ];
  for (const change of changes) await assert.rejects(change, { code: 'READ_ONLY' });
  await observer.close();
  assert.deepEqual(contentsOf(dataDir), before);
});

test('readOnly makes no directory', async (t) => {
  const parent = tempDir(t);
  await assert.rejects(connect({ dataDir: join(parent, 'data'), readOnly: true }), { code: 'NOT_FOUND' });
  await assert.rejects(connect({ dataDir: false, readOnly: true }), { code: 'INVALID_OPTION' });
  assert.deepEqual(contentsOf(parent), {});
});
