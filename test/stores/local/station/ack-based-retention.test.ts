import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertStats,
  batchOf,
  drain,
  openStation,
  range,
  readValues,
  settle,
  take,
  testOnBoth,
  untilCount,
  valuesOf,
} from './helpers.js';

const ACK_BASED = { retentionType: 'ack_based' };

testOnBoth(
  'ack-based retention waits for a group, and then for every group',
  ACK_BASED,
  async ({ station, producer, join }) => {
    await producer.produceBatch(batchOf(range(1, 5)));
    await station.compact();
    const [fast, slow] = await Promise.all([join('fast'), join('slow')]);
    await drain(fast);
    assert.deepEqual(await readValues(station), range(1, 5));
    await settle(slow, 2);
    await untilCount(station, 3);
    assert.deepEqual(await readValues(station), [3, 4, 5]);
    await station.deleteGroup('slow');
    await assertStats(station, { messages: 0, bytes: 0 });
  },
);

/** Leaves 1 and 4 unsettled, of 1 to 5. */
async function ackAroundGaps({ station, producer, join }) {
  await producer.produceBatch(batchOf(range(1, 5)));
  const messages = await take(await join(), 5);
  for (const index of [1, 2, 4]) messages[index].ack();
  await untilCount(station, 2);
  assert.deepEqual(await readValues(station), [1, 4]);
}

testOnBoth('a message acked out of order is gone for a later group too', ACK_BASED, async (opened) => {
  await ackAroundGaps(opened);
  assert.deepEqual(valuesOf(await drain(await opened.join('late'))), [1, 4]);
});

for (const [what, act] of [
  ['its group is deleted', (station) => station.deleteGroup('billing')],
  ['retention changes', (station) => station.update({ retentionType: 'message_age_sec' })],
] as const) {
  test(`a message acked out of order stays gone when ${what}`, async (t) => {
    const opened = await openStation(t, ACK_BASED);
    await ackAroundGaps(opened);
    await act(opened.station);
    assert.deepEqual(await readValues(opened.station), [1, 4]);
  });
}
