import assert from 'node:assert/strict';
import { sorted } from '../../helpers/lists.js';
import { until } from '../../helpers/until.js';
import { test } from '../contract.js';
import { numbers, valueOf } from '../scene.js';

const CAPPED = { storageType: 'memory', maxMemoryBytes: 100_000 };

/** JSON for the number, padded to 10,000 bytes. */
const big = (value) => `${value}`.padEnd(10_000);

/** Produces until the station refuses, and resolves to how many it took and the error. */
async function fill(scene, options = {}) {
  for (let count = 0; count < 20; count++) {
    const error = await scene.produce(big(count), options).then(
      () => undefined,
      (refusal) => refusal,
    );
    if (error) return { count, error };
  }
  assert.fail('The station took twice its cap.');
}

test("'messages' retention keeps the last ones of each partition", async (scene) => {
  await scene.station({ retentionType: 'messages', retentionValue: 3, partitionsNumber: 2 });
  await scene.consumer();
  await scene.send(numbers(12), (n) => ({ producerPartitionNumber: n < 10 ? 1 : 2 }));
  assert.deepEqual(await scene.values(), [7, 8, 9, 10, 11]);
  await scene.groupBecomes({ lag: 5 });
  assert.deepEqual(new Set((await scene.drain()).seen), new Set([7, 8, 9, 10, 11]));
});

test("'bytes' retention keeps the last ones that fit", async (scene) => {
  await scene.station({ retentionType: 'bytes', retentionValue: 35_000 });
  for (const value of numbers(6)) await scene.produce(big(value));
  assert.deepEqual(await scene.values(), [3, 4, 5]);
});

test('messages expire by age, also one that waits for a retry, and sequences go on', async (scene) => {
  const station = await scene.station();
  await scene.produce(1);
  const { consumer } = await scene.consuming({}, (message) => valueOf(message) === 1 && message.delay(1e6));
  await scene.groupBecomes({ retrying: 1 });
  await station.update({ retentionValue: 0.2 });
  await scene.holds([]);
  await consumer.idle();
  await scene.groupBecomes({ lag: 0, retrying: 0 });
  await scene.statsBecome({ produced: 1, messages: 0, bytes: 0 });
  assert.equal((await scene.produce(2)).sequence, 2);
});

test('a retry whose message has been pushed out is forgotten', async (scene) => {
  await scene.station({ retentionType: 'messages', retentionValue: 2 });
  await scene.produce(0);
  const { consumer, seen } = await scene.consuming({ ordered: 'partition' }, (message) => {
    if (valueOf(message) === 0) message.delay(1e6);
  });
  await scene.groupBecomes({ retrying: 1 });
  await scene.send([1, 2]);
  await until(() => seen.length === 3);
  await consumer.idle();
  assert.deepEqual(seen, [0, 1, 2]);
});

test("'ack_based' retention keeps a message while there is no group, or one has not settled it", async (scene) => {
  const station = await scene.station({ retentionType: 'ack_based' });
  await scene.send([1, 2]);
  await scene.consumer({ consumerName: 'slow' });
  await scene.consumer({ consumerName: 'absent' });
  assert.deepEqual((await scene.drain()).seen, [1, 2]);
  assert.deepEqual((await scene.drain({ consumerName: 'slow' })).seen, [1, 2]);
  assert.deepEqual(await scene.values(), [1, 2]);
  await station.deleteGroup('absent');
  await scene.holds([]);
  await scene.produce(3);
  await station.deleteGroup('slow');
  await station.deleteGroup('group');
  await scene.produce(4);
  assert.deepEqual((await scene.drain()).seen, [3, 4]);
  await scene.holds([]);
});

test("'ack_based' retention lets go of what a seek has skipped, and keeps the rest", async (scene) => {
  const station = await scene.station({ retentionType: 'ack_based' });
  await scene.consumer();
  await scene.send([1, 2, 3, 4]);
  await station.seekGroup('group', { sequence: 3 });
  await scene.holds([3, 4]);
  assert.deepEqual((await scene.drain()).seen, [3, 4]);
});

test("'ack_based' retention lets go of what its only group starts after", async (scene) => {
  await scene.station({ retentionType: 'ack_based' });
  await scene.send([1, 2, 3]);
  await scene.consumer({ lastMessages: 1 });
  await scene.holds([3]);
});

test("a full memory station with 'reject' refuses until a group has settled something", async (scene) => {
  await scene.station({ ...CAPPED, whenFull: 'reject' });
  const { count, error } = await fill(scene);
  assert.deepEqual([count, error.code, error.mayBeStored], [9, 'STATION_FULL', false]);
  assert.deepEqual((await scene.drain()).seen, numbers(9));
  await scene.groupBecomes({ lag: 0 });
  await scene.produce(big(9));
  assert.deepEqual((await scene.drain()).seen, [9]);
});

test("a full memory station with 'wait' times out, or goes on when the cap is raised", async (scene) => {
  const station = await scene.station(CAPPED);
  for (const value of numbers(9)) await scene.produce(big(value));
  await assert.rejects(scene.produce(big(9), { ackWaitSec: 0.1 }), { code: 'PRODUCE_TIMEOUT' });
  const waiting = scene.produce(big(10));
  await station.update({ maxMemoryBytes: 200_000 });
  await waiting;
  assert.deepEqual((await scene.values()).slice(0, 9), numbers(9));
  assert.equal((await scene.values()).at(-1), 10);
});

test('many times the cap flows through a memory station, in order', async (scene) => {
  await scene.station(CAPPED);
  const { consumer, seen } = await scene.consuming();
  await Promise.all(numbers(60).map((value) => scene.produce(value % 3 ? big(value) : value)));
  await consumer.idle();
  assert.deepEqual(seen, numbers(60));
});

test("a full memory station with 'dropOldest' keeps the newest", async (scene) => {
  await scene.station({ ...CAPPED, whenFull: 'dropOldest' });
  for (const value of numbers(15)) await scene.produce(big(value));
  const values = await scene.values();
  assert.ok(values.length >= 5 && values.length <= 9, `${values.length}`);
  assert.deepEqual(values, numbers(15).slice(-values.length));
});

test('a message that is larger than the cap is refused', async (scene) => {
  await scene.station(CAPPED);
  await assert.rejects(scene.produce(Buffer.alloc(100_001)), { code: 'MESSAGE_TOO_LARGE' });
});

test('a handler waits for room in a full station, past its deadline and uncharged', async (scene) => {
  await scene.station({ ...CAPPED, whenFull: 'reject' });
  await fill(scene);
  await scene.produce(0, { stationName: scene.other });
  const { consumer, counts } = await scene.consuming(
    { stationName: scene.other, maxAckTimeMs: 2000 },
    (_, context) => context.produce({ stationName: scene.name, message: big(9) }),
  );
  await until(() => counts.length > 0);
  const pastDeadlineMs = Date.now() + 2300;
  await until(() => Date.now() > pastDeadlineMs);
  assert.deepEqual(counts, [1]);
  await scene.consuming();
  await consumer.idle();
  assert.equal((await scene.values()).at(-1), 9);
});

test('a full memory station keeps a message that waits for its retry, and takes a duplicate', async (scene) => {
  await scene.station({ ...CAPPED, whenFull: 'reject' });
  await scene.produce(big(-1), { msgId: 'id' });
  await scene.consuming({}, (message) => valueOf(message) === -1 && message.delay(1e6));
  await fill(scene);
  assert.equal((await scene.produce(big(-1), { msgId: 'id' })).duplicate, true);
  assert.equal((await scene.values())[0], -1);
});

test("an at-most-once group on an 'ack_based' station keeps what it has not started", async (scene) => {
  await scene.station({ retentionType: 'ack_based' });
  const options = { deliveryStrategy: 'atMostOnce' };
  const consumer = await scene.consumer(options);
  await scene.send(numbers(20));
  for await (const message of consumer) {
    message.ack();
    break;
  }
  await scene.produce(20);
  assert.deepEqual(sorted((await scene.drain(options)).seen), numbers(20, 1));
});
