import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { skip } from '../support/nats.js';
import { until } from '../support/until.js';
import { fill, join, numbered, ownNats, SHOUT, startApp, textOf, textsIn } from './support.js';

const UNDEPLOYED = `${SHOUT}; if (process.env.LACKS_FUNCTION) throw new Error("not deployed")`;

describe('a process takes over from another', { skip, concurrency: true }, () => {
  test('a function and a sink, in order and with nothing doubled, after kill -9', async (t) => {
    const { address: servers } = await ownNats(t);
    const { broker } = await join(t, { servers, runPipelines: false });
    await broker.attachFunction({ stationName: 'orders', name: 'shout', module: SHOUT });
    await broker.attachSink({ stationName: 'orders', name: 'keep', toStation: 'archive' });
    const archive = await broker.station({ name: 'archive' });
    const archived = async () => (await archive.stats()).messages;
    const first = await startApp(t, { options: { servers } });
    await fill(broker, 'orders', ['1']);
    await until(archived);
    await join(t, { servers });

    const filled = fill(broker, 'orders', numbered(2999, 2));
    await until(async () => (await archived()) > 1);
    await Promise.all([first.kill(), filled]);
    await fill(broker, 'orders', ['3001']);
    await until(async () => (await archived()) >= 3001, 60_000);
    const expected = numbered(3001).map((text) => `${text}!`);
    for (const name of ['orders', 'archive']) assert.deepEqual(await textsIn(broker, name), expected);
  });

  for (const ordered of ['partition', 'key'])
    test(`a group in ${ordered} order, from the message that was running at kill -9`, async (t) => {
      const { address: servers } = await ownNats(t);
      const { broker } = await join(t, { servers });
      const producer = await broker.producer({ stationName: 'orders' });
      await producer.produceBatch(numbered(300).map((message) => ({ message, producerPartitionKey: 'k' })));
      const options = { stationName: 'orders', consumerName: 'ledger', ordered };
      const first = await startApp(t, { options: { servers }, consumers: [options], hangsAt: '40' });
      const orders = await broker.findStation('orders');
      await until(async () => first.events('hanging').length && (await orders.stats()).groups[0].lag === 261);

      const consumer = await broker.consumer(options);
      const seen = [];
      await consumer.consume((message) => void seen.push(textOf(message)));
      await first.kill();
      await consumer.idle();
      assert.deepEqual(seen, numbered(261, 40));
    });

  test('a function that the other cannot load', async (t) => {
    const { address: servers } = await ownNats(t);
    const { broker } = await join(t, { servers, runPipelines: false });
    await broker.attachFunction({ stationName: 'orders', name: 'shout', module: UNDEPLOYED });
    const lacking = await startApp(t, { options: { servers }, env: { LACKS_FUNCTION: '1' } });
    await fill(broker, 'orders', numbered(100));
    await until(() => lacking.events('warning').some(({ warning }) => warning.includes('not deployed')));
    await join(t, { servers });
    await until(async () => (await textsIn(broker, 'orders')).length >= 100);
    assert.deepEqual(
      await textsIn(broker, 'orders'),
      numbered(100).map((text) => `${text}!`),
    );
  });
});
