import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { textOf } from '../../helpers/lists.js';
import { skip } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import { bare, fill, join, numbered, ownNats, SHOUT, startApp, textsIn } from './support.js';

const UNDEPLOYED = `${SHOUT}; if (process.env.LACKS_FUNCTION) throw new Error("not deployed")`;

const shouted = (count) => numbered(count).map((text) => `${text}!`);

describe('a process takes over from another', { skip, concurrency: true }, () => {
  test('that is killed', async (t) => {
    const { address: servers } = await ownNats(t);
    const { broker } = await join(t, { servers, runPipelines: false });
    await broker.attachFunction({ stationName: 'orders', name: 'shout', module: SHOUT });
    await broker.attachSink({ stationName: 'orders', name: 'keep', toStation: 'archive' });
    const archive = await broker.station({ name: 'archive' });
    const archived = async () => (await archive.stats()).messages;
    const payments = await broker.station({ name: 'payments' });
    const producer = await broker.producer({ stationName: 'payments' });
    await producer.produceBatch(numbered(100).map((message) => ({ message, producerPartitionKey: 'k' })));
    const consumers = ['partition', 'key'].map((ordered) => ({
      stationName: 'payments',
      consumerName: ordered,
      ordered,
    }));
    const first = await startApp(t, { options: { servers }, consumers, hangsAt: '40' });
    await fill(broker, 'orders', ['1']);
    await until(archived);
    await until(async () => (await payments.stats()).groups.every(({ lag }) => lag === 61));

    const { broker: heir } = await join(t, { servers });
    const seen = { partition: [], key: [] };
    for (const options of consumers)
      await (
        await heir.consumer(options)
      ).consume((message) => void seen[options.ordered].push(textOf(message)));
    // The kill comes as soon as a copy is seen, in the midst of the work.
    const { connection } = await bare(t, servers);
    const killed = new Promise((resolve) =>
      connection.subscribe('ringstation.archive.1', { max: 1, callback: () => resolve(first.kill()) }),
    );
    await connection.flush();
    await Promise.all([killed, fill(broker, 'orders', numbered(499, 2))]);
    await fill(broker, 'orders', ['501']);

    await t.test('its function and its sink, in order and with nothing doubled', async () => {
      await heir.idle();
      for (const name of ['orders', 'archive']) assert.deepEqual(await textsIn(broker, name), shouted(501));
    });
    await t.test('its ordered groups, from the message that was running', () =>
      assert.deepEqual(seen, { partition: numbered(61, 40), key: numbered(61, 40) }),
    );
  });

  test('whose acks never arrived, and stores none of its outputs twice', async (t) => {
    const config = `authorization { timeout: 30, users: [
      { user: mute, password: p, permissions: { publish: { deny: "$JS.ACK.>" } } }, { user: heir, password: p }
    ] }`;
    const { address: servers } = await ownNats(t, { config });
    const { broker: mute } = await join(t, { servers, username: 'mute', password: 'p' });
    await mute.attachFunction({ stationName: 'orders', name: 'shout', module: SHOUT });
    await mute.attachSink({ stationName: 'orders', name: 'keep', toStation: 'archive' });
    await fill(mute, 'orders', numbered(20));
    await until(async () => (await textsIn(mute, 'archive')).length === 20);
    await mute.close();

    const { broker: heir } = await join(t, { servers, username: 'heir', password: 'p' });
    await heir.idle();
    const { functions, sinks } = await (await heir.findStation('orders')).stats();
    assert.deepEqual([functions[0].processed, sinks[0].processed], [20, 20]);
    for (const name of ['orders', 'archive']) assert.deepEqual(await textsIn(heir, name), shouted(20));
  });

  test('that cannot load a function', async (t) => {
    const { address: servers } = await ownNats(t);
    const { broker } = await join(t, { servers, runPipelines: false });
    await broker.attachFunction({ stationName: 'orders', name: 'shout', module: UNDEPLOYED });
    const lacking = await startApp(t, { options: { servers }, env: { LACKS_FUNCTION: '1' } });
    await fill(broker, 'orders', numbered(20));
    await until(() => lacking.events('warning').some(({ warning }) => warning.includes('not deployed')));
    await (await join(t, { servers })).broker.idle();
    assert.deepEqual(await textsIn(broker, 'orders'), shouted(20));
  });
});
