import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { connect } from 'ringstation';
import { textOf } from '../../helpers/lists.js';
import { skip, skipBefore } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import {
  bare,
  fill,
  handledBy,
  join,
  joinOwn,
  numbered,
  ownNats,
  PATIENT,
  SHOUT,
  sorted,
  textsIn,
} from './support.js';

const MIB = 1024 * 1024;

const accountWith = (limits) => ({
  config: `accounts { apps { jetstream { ${limits} }, users: [{ user: app }] } }\nno_auth_user: app`,
});

/** Takes messages through a delay, a function, a sink and a consumer, all with default options. */
async function assertFlows(broker) {
  await broker.attachFunction({ stationName: 'orders', name: 'shout', module: SHOUT });
  await broker.attachSink({ stationName: 'orders', name: 'keep', toStation: 'archive' });
  const handled = await handledBy(broker, 'archive');
  await fill(broker, 'orders', numbered(120), (text) => (Number(text) > 60 ? { delayMs: 1 } : {}));
  await until(() => handled.length === 120);
  assert.deepEqual(sorted(handled), sorted(numbered(120).map((text) => `${text}!`)));
}

async function configOf(t, nats, subject) {
  const { manager } = await bare(t, nats.address);
  return (await manager.streams.info(await manager.streams.find(subject))).config;
}

describe("the server's limits", { skip, concurrency: 3 }, () => {
  test('pulls keep within max_request_batch, and a fetch still gets all that it asks for', async (t) => {
    const { broker, warnings } = await joinOwn(t, { settings: 'limits { max_request_batch: 25 }' });
    await assertFlows(broker);
    const consumer = await broker.consumer({ stationName: 'archive', consumerName: 'audit' });
    assert.equal((await consumer.fetch({ batchSize: 100 })).length, 100);
    assert.deepEqual(warnings, []);
  });

  for (const [whose, options] of Object.entries({
    server: { settings: 'limits { max_ack_pending: 50 }' },
    account: accountWith('max_ack_pending: 50'),
  }))
    test(`groups, functions and sinks keep within the ${whose}'s max_ack_pending`, async (t) => {
      const { broker } = await joinOwn(t, options);
      await assertFlows(broker);
      const options100 = { stationName: 'orders', consumerName: 'audit', maxPending: 100 };
      await broker.consumer({ ...options100, maxPending: 10 });
      assert.equal((await (await broker.consumer(options100)).fetch({ batchSize: 100 })).length, 50);
    });

  test('the default window for ids gives way to duplicate_window, and a chosen one is refused', async (t) => {
    const { broker, warnings } = await joinOwn(t, { settings: 'limits { duplicate_window: "30s" }' });
    await assertFlows(broker);
    const produce = () => broker.produce({ stationName: 'ids', message: 'x', msgId: 'id' });
    assert.deepEqual([(await produce()).duplicate, (await produce()).duplicate], [false, true]);
    assert.match(warnings[0].message, /remembers message ids for 30s/);
    const refusal = { code: 'UNSUPPORTED', message: /idempotencyWindowMs: 60000.*allows 30s/ };
    await assert.rejects(broker.station({ name: 'long', idempotencyWindowMs: 60_000 }), refusal);
    assert.equal(await broker.findStation('long'), undefined);
    const station = await broker.station({ name: 'ids' });
    await assert.rejects(station.update({ idempotencyWindowMs: 60_000 }), refusal);
    assert.equal(station.options.idempotencyWindowMs, 120_000);
  });

  test('the default size of a message gives way to max_payload', async (t) => {
    const { broker } = await joinOwn(t, { config: 'max_payload: 65536' });
    await assertFlows(broker);
    assert.equal((await broker.findStation('archive')).options.maxMessageBytes, 65_536 - 8192);
  });

  test('max_bytes_required is met with maxStreamBytes, at which nothing is dropped', async (t) => {
    const nats = await ownNats(t, accountWith('max_bytes_required: true'));
    const servers = nats.address;
    await assert.rejects(connect({ ...PATIENT, servers }), { message: /option maxStreamBytes/ });
    const { broker } = await join(t, { servers, maxStreamBytes: MIB });
    await assertFlows(broker);

    const station = await broker.station({ name: 'large' });
    const produce = (text) =>
      broker.produce({ stationName: 'large', message: text.padEnd(600_000), ackWaitSec: 60 });
    await produce('1');
    const waiting = produce('2');
    assert.match(await until(async () => (await station.stats()).error), /larger maxStreamBytes/);
    await (await join(t, { servers, maxStreamBytes: 2 * MIB })).broker.station({ name: 'large' });
    await waiting;
    assert.deepEqual(
      (await station.read()).map((message) => textOf(message).trim()),
      ['1', '2'],
    );
    assert.equal((await station.stats()).error, undefined);
  });

  test('a station that max_streams has no room for says so, and leaves nothing behind', async (t) => {
    const { broker } = await joinOwn(t, accountWith('max_streams: 4'));
    await assert.rejects(broker.station({ name: 'orders', partitionsNumber: 3 }), {
      message: /Raise max_streams/,
    });
    await fill(broker, 'orders', ['1']);
    assert.deepEqual(await textsIn(broker, 'orders'), ['1']);
  });

  test('a memory cap is not lowered below what the station holds', async (t) => {
    const { broker } = await joinOwn(t);
    const station = await broker.station({ name: 'orders', storageType: 'memory' });
    await fill(broker, 'orders', numbered(100));
    await assert.rejects(station.update({ maxMemoryBytes: 1000 }), { code: 'STATION_FULL' });
    assert.deepEqual(await textsIn(broker, 'orders'), numbered(100));
  });

  test('a produce waits at max_buffered_msgs', { skip: skipBefore('2.11') }, async (t) => {
    const { broker } = await joinOwn(t, { settings: 'max_buffered_msgs: 50' });
    await fill(broker, 'orders', numbered(5000), () => ({ ackWaitSec: 60 }));
    assert.deepEqual(sorted(await textsIn(broker, 'orders')), sorted(numbered(5000)));
  });

  test('compression is turned on and off', { skip: skipBefore('2.10') }, async (t) => {
    const { broker, nats } = await joinOwn(t);
    const station = await broker.station({ name: 'orders', compression: true });
    await fill(broker, 'orders', ['1']);
    assert.equal((await configOf(t, nats, 'ringstation.orders.1')).compression, 's2');
    await station.update({ compression: false });
    assert.equal((await configOf(t, nats, 'ringstation.orders.1')).compression, 'none');
    assert.deepEqual(await textsIn(broker, 'orders'), ['1']);
  });

  test(
    "'fsync' is allowed on a server that is said to sync always",
    { skip: skipBefore('2.10') },
    async (t) => {
      const { broker, nats } = await joinOwn(t, { settings: 'sync_interval: always' });
      const options = { name: 'orders', durability: 'fsync' };
      await assert.rejects(broker.station(options), {
        code: 'UNSUPPORTED',
        message: /serverSyncsAlways: true/,
      });
      const { broker: told } = await join(t, { servers: nats.address, serverSyncsAlways: true });
      assert.equal((await told.station(options)).options.durability, 'fsync');
    },
  );
});
