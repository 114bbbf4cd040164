import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker } from '../helpers/broker.js';
import { range } from '../helpers/lists.js';
import { until } from '../helpers/until.js';
import { Race } from './race.js';

// The seed fixes the calls and the pauses between them, but not the timing of threads.
for (const seed of range(1, Number(process.env.RACE_SEEDS ?? 4))) {
  test(`admin calls and close() racing with traffic hang nothing and lose nothing (seed ${seed})`, (t) =>
    new Race(t, seed).run(3, 150));
}

test('a produce that races with the destruction of its station succeeds or is told so, and later ones work', async (t) => {
  const { broker } = await openBroker(t);
  const produce = () => broker.produce({ stationName: 'brief', message: 'x', ackWaitSec: 5 });
  for (let round = 0; round < 20; round++) {
    const [produced] = await Promise.allSettled([produce(), broker.destroyStation('brief')]);
    if (produced.status === 'rejected') assert.equal(produced.reason.code, 'STATION_DESTROYED');
    assert.equal((await produce()).sequence, 1);
    await broker.destroyStation('brief');
  }
  await broker.close();
});

test('guarantee 12: the handlers of a station that was destroyed and made again wait for room at no charge', async (t) => {
  const { broker } = await openBroker(t);
  const full = await broker.station({ name: 'full', maxBacklog: 1, whenFull: 'reject' });
  const forward = async () => {
    const consumer = await broker.consumer({
      stationName: 'source',
      consumerName: 'forward',
      maxAckTimeMs: 300,
      maxMsgDeliveries: 1,
    });
    await consumer.consume((message, { produce }) =>
      produce({ stationName: 'full', message: message.getData() }),
    );
    await broker.produce({ stationName: 'source', message: 'x' });
    return consumer;
  };
  await (await forward()).idle();
  await broker.destroyStation('source');
  const consumer = await forward();

  // A second consumer's deadline shows that the first one's would have passed.
  const clock = await broker.consumer({ stationName: 'clock', consumerName: 'clock', maxAckTimeMs: 600 });
  await broker.produce({ stationName: 'clock', message: 'x' });
  const [tick] = await clock.fetch();
  await until(() => tick.signal.aborted);
  const source = await broker.findStation('source');
  assert.deepEqual(await source.deadLetters(), []);
  await full.purge();
  await consumer.idle();
  assert.equal((await full.stats()).messages, 1);
});
