import assert from 'node:assert/strict';
import { capped, range, readValues, settle, testOnBoth } from '../../stores/local/station/helpers.js';

const produceAll = (producer, values, options = {}) =>
  values.map((message) => producer.produce({ message, ...options }));

testOnBoth('callers that share frames each get their own sequence', {}, async ({ producer }) => {
  const results = await Promise.all(produceAll(producer, range(1, 10_000)));
  assert.deepEqual(
    results.map(({ sequence }) => sequence),
    range(1, 10_000),
  );
});

testOnBoth(
  'a caller is confirmed while others of its frame still wait for room',
  capped('wait'),
  async ({ producer, join }) => {
    const consumer = await join();
    const calls = produceAll(producer, range(1, 5));
    assert.equal((await calls[2]).sequence, 3);
    await settle(consumer, 3);
    assert.deepEqual(
      (await Promise.all(calls)).map(({ sequence }) => sequence),
      range(1, 5),
    );
  },
);

for (const [whenFull, code] of [
  ['reject', 'STATION_FULL'],
  ['wait', 'PRODUCE_TIMEOUT'],
]) {
  testOnBoth(
    `of the callers that share a frame, only those without room get ${code}`,
    capped(whenFull),
    async ({ station, producer }) => {
      const outcomes = await Promise.allSettled(produceAll(producer, range(1, 5), { ackWaitSec: 0.3 }));
      assert.deepEqual(
        outcomes.map(({ value, reason }) => value?.sequence ?? reason.code),
        [1, 2, 3, code, code],
      );
      assert.deepEqual(await readValues(station), [1, 2, 3]);
    },
  );
}

testOnBoth('a duplicate among callers that share a frame is told so alone', {}, async ({ producer }) => {
  const results = await Promise.all(
    ['first', 'a', 'b', 'a', 'c'].map((msgId) => producer.produce({ message: msgId, msgId })),
  );
  assert.deepEqual(
    results.map(({ sequence, duplicate }) => [sequence, duplicate]),
    [
      [1, false],
      [2, false],
      [3, false],
      [2, true],
      [4, false],
    ],
  );
});
