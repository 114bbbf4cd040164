import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { textOf } from '../../helpers/lists.js';
import { skip } from '../../helpers/nats.js';
import { until } from '../../helpers/until.js';
import { fill, join, ownNats, textsIn } from './support.js';

async function consuming(t, options = {}) {
  const nats = await ownNats(t);
  const { broker, warnings } = await join(t, { servers: nats.address, ...options });
  const consumer = await broker.consumer({ stationName: 'orders', consumerName: 'billing' });
  const seen = new Set();
  await consumer.consume((message) => void seen.add(textOf(message)));
  const producer = await broker.producer({ stationName: 'orders' });
  await producer.produce({ message: 'before' });
  await consumer.idle();
  const cutOff = async () => {
    await nats.kill();
    await until(() => !broker.isConnected());
  };
  return { nats, broker, warnings, producer, consumer, seen, cutOff };
}

/** A second of silence is allowed past the deadline, and the rest is for a busy machine. */
async function assertClosesInTime(broker) {
  const startMs = performance.now();
  await broker.close({ timeoutMs: 500 });
  const tookMs = performance.now() - startMs;
  assert.ok(tookMs < 6000, `close() took ${tookMs} ms`);
}

describe('when the server goes away', { skip, concurrency: true }, () => {
  test('produce, consumers and calls wait for it, and carry on', async (t) => {
    const { nats, broker, warnings, seen, cutOff } = await consuming(t);
    await cutOff();
    const waiting = [fill(broker, 'orders', ['during']), broker.station({ name: 'other' })];
    await nats.start();
    await Promise.all(waiting);
    assert.equal(broker.isConnected(), true);
    await until(() => seen.has('during'));
    assert.deepEqual(await textsIn(broker, 'orders'), ['before', 'during']);
    assert.match(warnings.map(({ message }) => message).join('\n'), /Lost the connection.*\nConnected again/);
  });

  test('a produce that runs out of time is never stored later', async (t) => {
    const { nats, broker, producer, cutOff } = await consuming(t);
    await cutOff();
    await assert.rejects(producer.produce({ message: 'late', ackWaitSec: 0.2 }), {
      code: 'PRODUCE_TIMEOUT',
    });
    await nats.start();
    await fill(broker, 'orders', ['after']);
    assert.deepEqual(await textsIn(broker, 'orders'), ['before', 'after']);
  });

  for (const options of [{ reconnect: false }, { maxReconnect: 2 }])
    test(`with ${JSON.stringify(options)} the broker ends`, async (t) => {
      const { broker, consumer, cutOff } = await consuming(t, options);
      const ended = assert.rejects(consumer.done, { code: 'CONNECTION_FAILED' });
      await cutOff();
      await ended;
      await assert.rejects(fill(broker, 'orders', ['late']), { code: 'CONNECTION_FAILED' });
      await broker.close();
    });

  test('a server that comes back without its data ends the broker', async (t) => {
    const { nats, consumer } = await consuming(t);
    const ended = assert.rejects(consumer.done, { code: 'STORAGE_FAILED', message: /connect again/ });
    await nats.stop();
    await ownNats(t, { port: nats.port });
    await ended;
  });

  for (const [state, disable] of Object.entries({
    down: ({ cutOff }) => cutOff(),
    stalled: ({ nats }) => nats.child.kill('SIGSTOP'),
  }))
    test(`close() keeps its deadline while the server is ${state}, and fails the calls that wait`, async (t) => {
      const scene = await consuming(t);
      const { broker } = scene;
      await fill(broker, 'held', ['1']);
      const [message] = await broker.fetchMessages({ stationName: 'held', consumerName: 'audit' });
      await disable(scene);
      message.deadLetter('no good');
      const waiting = [
        broker.station({ name: 'other' }),
        ...['orders', 'new'].map((stationName) =>
          broker.produce({ stationName, message: 'x', ackWaitSec: 600 }),
        ),
      ].map((call) => assert.rejects(call, { code: /CONNECTION_FAILED|CLOSED/ }));
      await assertClosesInTime(broker);
      await Promise.all(waiting);
    });

  test('close() ends, and fails the messages that it could not send', async (t) => {
    const { broker, producer, consumer, cutOff } = await consuming(t);
    await cutOff();
    const unsent = assert.rejects(producer.produce({ message: 'x', ackWaitSec: 600 }), {
      code: 'CONNECTION_FAILED',
      mayBeStored: false,
    });
    await assertClosesInTime(broker);
    await Promise.all([unsent, consumer.done]);
  });
});
