import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { openBroker } from '../helpers/broker.js';
import { textOf } from '../helpers/lists.js';
import { until } from '../helpers/until.js';
import { recordOf } from './fixtures/records.js';
import { startWorker } from './start-worker.js';

for (const [what, sizeBytes] of [
  ['a frame', 1000],
  ['the stand-in for a large frame', 3 * 1024 * 1024],
]) {
  test(`fault: A producer's thread is terminated in the middle of a frame: ${what} leaves no message, and the station goes on`, async (t) => {
    const { broker } = await openBroker(t);
    const station = await broker.station({ name: 'events' });
    const producer = await broker.producer({ stationName: 'events' });
    const worker = startWorker(t, 'stalled-producer.js', { shared: broker.share(), sizeBytes });
    await once(worker, 'message');

    const behind = producer.produce({ message: 'behind', ackWaitSec: 60 });
    assert.equal((await station.stats()).messages, 1);
    await worker.terminate();

    assert.equal((await behind).sequence, 2);
    assert.equal((await producer.produce({ message: 'after' })).sequence, 3);
    const texts = (await station.read()).map(textOf);
    assert.deepEqual(texts, ['before', 'behind', 'after']);
  });
}

test('guarantee 10: threads terminated under load leave their confirmed messages whole and in order', async (t) => {
  const { broker } = await openBroker(t);
  const station = await broker.station({ name: 'events' });
  const confirmed = new Int32Array(new SharedArrayBuffer(4 * 6));
  const run = async (owner) => {
    const worker = startWorker(t, 'busy-producer.js', { shared: broker.share(), owner, confirmed });
    await until(() => Atomics.load(confirmed, owner) >= 1000);
    await worker.terminate();
  };
  await Promise.all([0, 1, 2].map(run));
  await Promise.all([3, 4, 5].map(run));
  const { sequence } = await broker.produce({ stationName: 'events', message: 'last' });

  const counts = Array.from(confirmed, () => 0);
  for (const message of await station.read({ limit: sequence - 1 })) {
    const owner = message.getData().readInt32LE(0);
    assert.ok(message.getData().equals(recordOf(owner, counts[owner]++)), `${message.getSequenceNumber()}`);
  }
  confirmed.forEach((count, owner) => assert.ok(counts[owner] >= count, `thread ${owner} lost messages`));
});
