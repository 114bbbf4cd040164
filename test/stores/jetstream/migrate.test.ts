import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { migrate } from 'ringstation';
import { openBroker } from '../../helpers/broker.js';
import { contentsOf } from '../../helpers/contents.js';
import { textOf } from '../../helpers/lists.js';
import { skip } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import { fill, join, numbered, ownNats, PATIENT, SHOUT, textsIn } from './support.js';

const contentOf = (message) => [
  textOf(message),
  message.getKey(),
  message.getHeaders(),
  message.getTimeSent(),
];

async function startCluster(t) {
  const { address: servers } = await ownNats(t);
  return {
    to: { ...PATIENT, servers, logger: { warn() {} } },
    open: async () => (await join(t, { servers })).broker,
  };
}

describe('migrate', { skip, concurrency: true }, () => {
  test('copies messages, positions, failure counts, dead letters and schemas, and changes no file', async (t) => {
    const { broker, dataDir } = await openBroker(t);
    const orders = await broker.station({
      name: 'orders',
      retentionType: 'messages',
      retentionValue: 10,
      maxBacklog: 500,
    });
    await fill(broker, 'orders', numbered(12), (text) => ({
      producerPartitionKey: `k${text}`,
      headers: { n: text },
      msgId: text,
    }));
    const consumer = await broker.consumer({ stationName: 'orders', consumerName: 'billing' });
    for (const message of await consumer.fetch({ batchSize: 6 })) {
      if (textOf(message) === '4') message.delay(300);
      else if (textOf(message) === '5') message.deadLetter('no good');
      else if (textOf(message) !== '7') message.ack();
    }
    await broker.consumer({ stationName: 'orders', consumerName: 'late', lastMessages: 0 });
    const stored = (await orders.read()).map(contentOf);
    for (const schemaContent of ['"int"', '"string"']) {
      await broker.createSchema({ schemaName: 'value', schemaType: 'avro', schemaContent });
      await broker.attachSchema({ name: 'value', stationName: 'typed' });
      if (schemaContent === '"int"') await broker.produce({ stationName: 'typed', message: 7 });
    }
    await broker.activateSchema({ name: 'value', version: 1 });
    const { to, open } = await startCluster(t);
    await assert.rejects(migrate({ dataDir, to }), { code: 'DIRECTORY_LOCKED' });
    await broker.close({ timeoutMs: 0 });
    const before = contentsOf(dataDir);

    const cluster = await open();
    await cluster.createSchema({ schemaName: 'other', schemaType: 'json', schemaContent: {} });
    const { stations, notes } = await migrate({ dataDir, to });
    assert.deepEqual(contentsOf(dataDir), before);
    assert.deepEqual(stations[0], { name: 'orders', messages: 10, groups: 2, deadLetters: 1 });
    assert.match(
      notes.join('\n'),
      /durability: 'fsync'.*orders, typed[^]*maxBacklog: 500, so it is now Infinity.*: orders\./,
    );

    const copy = await cluster.findStation('orders');
    assert.deepEqual((await copy.read()).map(contentOf), stored);
    assert.equal(
      (await cluster.produce({ stationName: 'orders', message: 'x', msgId: '12' })).duplicate,
      true,
    );
    assert.equal((await copy.stats()).groups[1].lag, 0);
    assert.deepEqual(
      (await copy.deadLetters()).map(({ reason, group }) => [reason, group]),
      [['no good', 'billing']],
    );
    await copy.resendDeadLetters();
    const seen = {};
    const billing = await cluster.consumer({ stationName: 'orders', consumerName: 'billing' });
    await billing.consume((message) => void (seen[textOf(message)] = message.getDeliveryCount()));
    await billing.idle();
    assert.deepEqual(seen, { 4: 2, 5: 1, 7: 1, 9: 1, 10: 1, 11: 1, 12: 1 });
    assert.equal((await (await cluster.findStation('typed')).read())[0].getDataDeserialized(), 7);
    assert.deepEqual((await cluster.schemas())[1], { name: 'value', type: 'avro', version: 1, versions: 2 });
  });

  test('takes a pipeline along, with its waiting inputs and delayed messages', async (t) => {
    const { broker, dataDir } = await openBroker(t, { threads: 1 });
    await broker.station({ name: 'in', partitionsNumber: 2, retentionType: 'ack_based' });
    await broker.attachFunction({ stationName: 'in', name: 'shout', module: SHOUT });
    await broker.attachSink({ stationName: 'in', name: 'on', toStation: 'out' });
    await fill(broker, 'in', ['a', 'b']);
    await broker.idle();
    await fill(broker, 'in', ['late', 'later'], () => ({ delayMs: 1000 }));
    const producer = await broker.producer({ stationName: 'in' });
    await Promise.all([
      producer.produceBatch(numbered(50).map((message) => ({ message }))),
      broker.close({ timeoutMs: 0 }),
    ]);

    const { to, open } = await startCluster(t);
    await migrate({ dataDir, to });
    const cluster = await open();
    await fill(cluster, 'in', ['new']);
    await cluster.idle();
    const texts = (await (await cluster.findStation('out')).read()).map(textOf);
    assert.deepEqual(
      [texts.length, new Set(texts)],
      [55, new Set(['a', 'b', 'late', 'later', 'new', ...numbered(50)].map((text) => `${text}!`))],
    );
    await until(async () => (await (await cluster.findStation('in')).stats()).messages === 0);
  });

  test('goes on after an interruption, and stores nothing twice', async (t) => {
    const { broker, dataDir } = await openBroker(t);
    await broker.station({ name: 'events', idempotencyWindowMs: 100 });
    await fill(broker, 'events', numbered(2500));
    await broker.close();
    const { to, open } = await startCluster(t);
    const interrupt = ({ copied }) => assert.equal(copied, 0, 'interrupted');
    await assert.rejects(migrate({ dataDir, to, onProgress: interrupt }), /interrupted/);
    const cluster = await open();
    await assert.rejects(cluster.produce({ stationName: 'events', message: 'x' }), /is being migrated/);

    const progress = [];
    await migrate({ dataDir, to, onProgress: (step) => progress.push(step) });
    assert.deepEqual(
      [progress[0].copied, progress.at(-1)],
      [2048, { station: 'events', copied: 2500, total: 2500 }],
    );
    assert.match((await migrate({ dataDir, to })).notes.at(-1), /copied by an earlier run/);
    const copies = await cluster.fetchMessages({
      stationName: 'events',
      consumerName: 'all',
      lastMessages: 500,
      batchSize: 1000,
    });
    assert.deepEqual(
      copies.map((message) => [message.getSequenceNumber(), textOf(message)]),
      numbered(2500)
        .slice(-500)
        .map((text) => [Number(text), text]),
    );
  });

  test('copies messages and dead letters that share a msgId', async (t) => {
    const { broker, dataDir } = await openBroker(t);
    const station = await broker.station({ name: 'events', idempotencyWindowMs: 0 });
    const texts = ['a', 'b', 'c', 'a', ...numbered(2100), 'b', 'c'];
    await fill(broker, 'events', texts, (msgId) => ({ msgId }));
    await station.update({ idempotencyWindowMs: 600_000 });
    for (const consumerName of ['one', 'two']) {
      const consumer = await broker.consumer({ stationName: 'events', consumerName });
      (await consumer.fetch({ batchSize: 1 }))[0].deadLetter('no good');
    }
    await broker.close({ timeoutMs: 0 });
    const { to, open } = await startCluster(t);
    const { stations } = await migrate({ dataDir, to });
    assert.deepEqual(stations, [{ name: 'events', messages: texts.length, groups: 2, deadLetters: 2 }]);
    assert.deepEqual(await textsIn(await open(), 'events'), texts);
  });

  test('stops at a message that is too large without leaving a hole, and refuses a name that is taken', async (t) => {
    const { broker, dataDir } = await openBroker(t);
    await fill(broker, 'events', ['first', 'x'.repeat(1_100_000), 'third']);
    await broker.close();
    const { to, open } = await startCluster(t);
    await assert.rejects(migrate({ dataDir, to, replicas: 3 }), { code: 'UNSUPPORTED' });
    await assert.rejects(migrate({ dataDir, to }), {
      code: 'MESSAGE_TOO_LARGE',
      message: /"events", message 2.*max_payload/,
    });
    const cluster = await open();
    const partial = await cluster.findStation('events');
    assert.deepEqual((await partial.read()).map(textOf), ['first']);
    await partial.destroy();
    await cluster.station({ name: 'events' });
    await assert.rejects(migrate({ dataDir, to }), /no copy of this directory's/);
  });
});
