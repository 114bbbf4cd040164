import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { Worker } from 'node:worker_threads';
import { connect } from 'ringstation';
import {
  assertRefused,
  assertStats,
  batchOf,
  MIB,
  openStation,
  padded,
  range,
  readValues,
  storedAt,
  testOnBoth,
} from '../stores/local/station/helpers.js';
import { defer } from '../helpers/broker.js';
import { until } from '../helpers/until.js';

/** Resolves to the results, once the thread has exited by itself. */
async function produceOnThread(t, broker, messages, options = {}) {
  const handle = broker.share();
  const thread = new Worker(new URL('./fixtures/producing-thread.js', import.meta.url), {
    workerData: { handle, stationName: 'orders', messages, closes: true, ...options },
    transferList: [handle.port],
    execArgv: [],
  });
  defer(t, () => thread.terminate());
  const [[results], [exitCode]] = await Promise.all([once(thread, 'message'), once(thread, 'exit')]);
  assert.equal(exitCode, 0);
  return results;
}

testOnBoth(
  'threads write into one station, each in its own order',
  {},
  async ({ broker, station, producer }, t) => {
    const valuesFrom = (thread) => range(thread * 10_000, thread * 10_000 + 4999);
    const messagesFrom = (thread) =>
      batchOf(valuesFrom(thread).map((value) => padded(value, value % 5000 === 9 ? 3 * MIB : 500)));
    await Promise.all([
      producer.produceBatch(messagesFrom(0)),
      produceOnThread(t, broker, messagesFrom(1)),
      produceOnThread(t, broker, messagesFrom(2)),
    ]);
    const stored = await readValues(station);
    for (const thread of [0, 1, 2])
      assert.deepEqual(
        stored.filter((value) => Math.floor(value / 10_000) === thread),
        valuesFrom(thread),
      );
    assert.deepEqual(await producer.produce({ message: 0 }), storedAt(15_001));
  },
);

test('guarantee 13: a thread that never closes exits by itself, with its queued messages stored', async (t) => {
  const { broker, station } = await openStation(t);
  await produceOnThread(t, broker, batchOf(range(1, 5000), { asyncProduce: true }), { closes: false });
  assert.deepEqual(await readValues(station), range(1, 5000));
});

test('a msgId is stored once, whichever thread and partition it comes by', async (t) => {
  const { broker, station } = await openStation(t, { partitionsNumber: 3 });
  const messages = range(1, 2000).map((message) => ({ message, msgId: `id-${message}` }));
  const [first, second] = await Promise.all([
    produceOnThread(t, broker, messages),
    produceOnThread(t, broker, messages),
  ]);
  assert.deepEqual(
    first,
    second.map((result) => ({ ...result, duplicate: !result.duplicate })),
  );
  await assertStats(station, { messages: 2000 });
});

test("a station that a thread creates has the owner's defaults", async (t) => {
  const { broker } = await openStation(t, {}, { defaults: { station: { maxBacklog: 7 } } });
  await produceOnThread(t, broker, batchOf([1]), { stationName: 'fresh' });
  assert.equal((await broker.station({ name: 'fresh' })).options.maxBacklog, 7);
});

test("a shared broker follows the owner's update, destroy and close", async (t) => {
  const { broker, station } = await openStation(t);
  const guest = await connect({ shared: broker.share() });
  defer(t, () => guest.close());
  const producer = await guest.producer({ stationName: 'orders' });
  await station.update({ maxMessageBytes: 1 });
  await guest.stats();
  await assertRefused(producer.produce({ message: 10 }), 'MESSAGE_TOO_LARGE');
  await station.destroy();
  await assertRefused(producer.produce({ message: 1 }), 'STATION_DESTROYED');
  await broker.close();
  await until(() => !guest.isConnected());
  await assertRefused(guest.produce({ stationName: 'orders', message: 1 }), 'CLOSED');
});

test('a handle serves one connect', async (t) => {
  const { broker } = await openStation(t);
  const shared = broker.share();
  const guest = await connect({ shared });
  await guest.close();
  await assertRefused(connect({ shared }), 'INVALID_OPTION', /share\(\)/);
});
