import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, before, describe, test } from 'node:test';
import { connect } from 'ringstation';
import { defer } from '../../helpers/broker.js';
import { textOf } from '../../helpers/lists.js';
import { skip, startNats } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import { fill, numbered, PATIENT, SHOUT, sorted, textsIn } from './support.js';

async function collect(t, broker, options, handler = (message) => message) {
  const consumer = await broker.consumer({ consumerName: 'workers', ...options });
  defer(t, () => consumer.destroy());
  const seen = [];
  await consumer.consume((message) => (seen.push(textOf(message)), handler(message)));
  return { consumer, seen };
}

describe('two brokers on one server', { skip, concurrency: true }, () => {
  let nats, here, there;
  before(async () => {
    nats = await startNats();
    const options = { ...PATIENT, servers: nats.address, logger: { warn() {} } };
    [here, there] = await Promise.all([connect({ ...options, runPipelines: false }), connect(options)]);
  });
  after(async () => {
    await Promise.all([here, there].map((broker) => broker.close({ timeoutMs: 100 })));
    await nats.stop();
  });

  test('make one station and one group if both create them at once', async (t) => {
    const stationName = 'raced';
    const both = await Promise.all([here, there].map((broker) => collect(t, broker, { stationName })));
    await Promise.all([fill(here, stationName, numbered(50)), fill(there, stationName, numbered(50, 51))]);
    await both[0].consumer.idle();
    assert.deepEqual(sorted(both.flatMap(({ seen }) => seen)), sorted(numbered(100)));
    const { groups } = await (await there.findStation(stationName)).stats();
    assert.equal(groups.length, 1);
  });

  test('share schemas, functions, sinks and settings', async () => {
    const stationName = 'defined';
    await here.createSchema({ schemaName: 'count', schemaType: 'json', schemaContent: { type: 'integer' } });
    await here.attachSchema({ name: 'count', stationName });
    await here.attachFunction({ stationName, name: 'shout', module: SHOUT });
    await here.attachSink({ stationName, name: 'keep', toStation: 'defined-copy' });
    const station = await there.findStation(stationName);
    await assert.rejects(there.produce({ stationName, message: {} }), /must be integer/);
    await there.produce({ stationName, message: 1 });
    await here.produce({ stationName, message: 2 });
    await until(async () => (await textsIn(here, 'defined-copy')).length === 2);
    assert.deepEqual(await textsIn(here, 'defined-copy'), ['1!', '2!']);
    await (await here.findStation(stationName)).update({ maxMessageBytes: 500 });
    await until(() => station.options.maxMessageBytes === 500);
  });

  test('must agree on the order of a group that is at work', async (t) => {
    const stationName = 'conflict';
    const { consumer } = await collect(t, here, { stationName, ordered: 'key' });
    await fill(here, stationName, ['1']);
    await consumer.idle();
    await assert.rejects(collect(t, there, { stationName }), { code: 'GROUP_CONFLICT', message: /'key'/ });
    await consumer.stop();
    const { seen } = await until(() => collect(t, there, { stationName }).catch(() => undefined));
    await fill(here, stationName, ['2']);
    await until(() => seen.includes('2'));
  });

  test("follow each other's seek, deleteGroup and destroy", async (t) => {
    const stationName = 'managed';
    await fill(here, stationName, numbered(3));
    const station = await here.findStation(stationName);
    const { consumer, seen } = await collect(t, there, { stationName, ordered: 'partition' });
    await consumer.idle();
    await station.seekGroup('workers', { sequence: 2 });
    await until(() => seen.length === 5);
    assert.deepEqual(seen, ['1', '2', '3', '2', '3']);

    await Promise.all([
      assert.rejects(consumer.done, { code: 'GROUP_DELETED' }),
      station.deleteGroup('workers'),
    ]);
    const again = await collect(t, there, { stationName });
    const producer = await there.producer({ stationName });
    await Promise.all([
      assert.rejects(again.consumer.done, { code: 'STATION_DESTROYED' }),
      station.destroy(),
    ]);
    await assert.rejects(producer.produce({ message: 'late' }), { code: 'STATION_DESTROYED' });
  });

  test('drop the messages that they hold when the other purges', async (t) => {
    const stationName = 'purged';
    await fill(here, stationName, numbered(20));
    const hold = (message) => textOf(message) === '1' && message.delay(600_000);
    const { seen } = await collect(t, there, { stationName, ordered: 'partition' }, hold);
    await until(() => seen.length);
    await (await here.findStation(stationName)).purge();
    await fill(here, stationName, ['new']);
    await until(() => seen.length > 1);
    assert.deepEqual(seen, ['1', 'new']);
  });

  test("count each other's failed deliveries", async () => {
    const options = { stationName: 'failing', consumerName: 'workers' };
    await fill(here, 'failing', ['1']);
    const counts = [];
    for (const broker of [here, there, here]) {
      const consumer = await broker.consumer(options);
      const message = await until(async () => (await consumer.fetch())[0]);
      counts.push(message.getDeliveryCount());
      message.nack();
      await consumer.stop();
    }
    assert.deepEqual(counts, [1, 2, 3]);
  });

  test('a stuck consumer keeps only the message that it is handling', async (t) => {
    const stationName = 'hoarded';
    await fill(here, stationName, numbered(600));
    const release = new AbortController();
    const stuck = await collect(t, here, { stationName }, (message) =>
      textOf(message) === '100' ? once(release.signal, 'abort') : undefined,
    );
    await until(() => stuck.seen.includes('100'));
    const fast = await collect(t, there, { stationName });
    await until(() => stuck.seen.length + fast.seen.length >= 600);
    release.abort();
    assert.deepEqual(sorted([...stuck.seen, ...fast.seen]), sorted(numbered(600)));
  });

  test('large messages that one hands back reach the other once each', async () => {
    const stationName = 'large';
    await fill(
      here,
      stationName,
      numbered(12).map((text) => text.padEnd(900_000)),
    );
    const first = await here.consumer({ stationName, consumerName: 'workers' });
    const held = [];
    await until(async () => held.push(...(await first.fetch({ batchSize: 12 }))) === 12);
    held.pop().ack();
    for (const message of held) message.nack();
    await first.stop();
    const station = await here.findStation(stationName);
    await until(async () => (await station.stats()).groups[0].retrying === 11);
    const second = await there.consumer({ stationName, consumerName: 'workers' });
    const sequences = [];
    await until(async () => {
      for (const message of await second.fetch({ batchSize: 12 })) {
        sequences.push(message.getSequenceNumber());
        message.ack();
      }
      return sequences.length >= 11;
    });
    assert.deepEqual(sorted(sequences.map(String)), sorted(numbered(11)));
  });
});
