import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  batchOf,
  capped,
  drain,
  range,
  readValues,
  testOnBoth,
  untilCount,
  valuesOf,
} from '../../stores/local/station/helpers.js';

/** One a turn, so that each would be a frame of its own if none gathered. */
async function trickle(producer, values) {
  for (const message of values) {
    await producer.produce({ message, asyncProduce: true });
    await nextTurn();
  }
}

testOnBoth('unawaited messages that gather are sent without a flush', {}, async ({ station, producer }) => {
  await trickle(producer, range(1, 200));
  await untilCount(station, 200);
  assert.deepEqual(await readValues(station), range(1, 200));
});

testOnBoth(
  'unawaited messages that gather behind a full station follow in order once it has room',
  capped('wait'),
  async ({ producer, join }) => {
    const consumer = await join();
    await producer.produceBatch(batchOf(range(1, 3)));
    await trickle(producer, range(4, 20));
    const received = [];
    while (received.length < 20) received.push(...valuesOf(await drain(consumer)));
    assert.deepEqual(received, range(1, 20));
  },
);
