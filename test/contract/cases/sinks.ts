import assert from 'node:assert/strict';
import { to } from '../../steps/sinks/stations.js';
import { sorted } from '../../helpers/lists.js';
import { test } from '../contract.js';
import { becomes, lettersIn, numbers } from '../scene.js';

test('a sink copies new messages in order, with their keys and headers', async (scene) => {
  const destination = await scene.station({ name: scene.other, partitionsNumber: 4 });
  await scene.produce(-1);
  await scene.sink({ toStation: scene.other });
  await scene.send(numbers(100), () => ({ producerPartitionKey: 'a', headers: { h: 'v' } }));
  const stats = { name: 'out', processed: 100, skipped: 0, failed: 0, lag: 0, error: undefined };
  await scene.statsBecome({
    sinks: [{ ...stats, toStation: scene.other, headerName: undefined, destinations: [scene.other] }],
    groups: [],
  });
  assert.deepEqual(await scene.values(scene.other), numbers(100));
  const [copy] = await destination.read({ partition: 4, limit: 1 });
  assert.deepEqual([copy.getKey(), copy.getHeaders()], ['a', { h: 'v' }]);
});

test('a header names the destinations, and a bad route is a dead letter with no copy', async (scene) => {
  const [station, third] = [await scene.station(), `${scene.name}-third`];
  await scene.sink({ headerName: 'to' });
  await scene.send([1], to(`${scene.other}, ${third},${scene.other}`));
  await scene.send([2]);
  await scene.send([3], to(`${scene.other},not a name`));
  await scene.send([4], to(scene.other));
  await scene.holds([1, 4], scene.other);
  await scene.holds([1], third);
  await becomes(
    async () => (await lettersIn(station)).toSorted((a, b) => a[2] - b[2]),
    [
      ['routing', 'out', 2],
      ['routing', 'out', 3],
    ],
  );
  await scene.sink({ toStation: third });
  assert.equal(await station.resendDeadLetters(), 2);
  await becomes(async () => sorted(await scene.values(third)), [1, 2, 3]);
});

test('a message may not return to a station that it was copied from', async (scene) => {
  const other = await scene.station({ name: scene.other });
  await scene.sink({ toStation: scene.other });
  await scene.attach('double', { stationName: scene.other });
  await scene.sink({ stationName: scene.other, toStation: scene.name });
  await scene.produce(1);
  await becomes(() => lettersIn(other), [['routing', 'out', 2]]);
  assert.deepEqual(await scene.values(), [1]);
});

test("the destination's schema applies, and what fails it is a dead letter there", async (scene) => {
  await scene.enforce('json', { type: 'number' }, scene.other);
  await scene.send([1, [], 3]);
  await scene.sink({ toStation: scene.other, consumeFrom: 'beginning' });
  await scene.holds([1, 3], scene.other);
  const destination = await scene.station({ name: scene.other });
  await becomes(() => lettersIn(destination), [['schema', '', []]]);
});

test('a sink routes by the output of functions', async (scene) => {
  await scene.attach('route');
  await scene.sink({ headerName: 'to' });
  await scene.produce({ to: scene.other });
  await scene.holds([{ to: scene.other }], scene.other);
});

test('two sinks each copy a message, also one with a msgId', async (scene) => {
  await scene.sink({ toStation: scene.other });
  await scene.sink({ name: 'second', toStation: scene.other });
  await scene.produce(1, { msgId: 'id' });
  await scene.holds([1, 1], scene.other);
});

test('a detached sink copies nothing, and its namesake starts afresh', async (scene) => {
  const detach = () => scene.broker.detachSink({ stationName: scene.name, name: 'out' });
  await scene.sink({ toStation: scene.other });
  await scene.produce(1);
  await scene.holds([1], scene.other);
  await detach();
  await assert.rejects(detach(), { code: 'NOT_FOUND' });
  await scene.produce(2);
  await scene.sink({ toStation: scene.other, consumeFrom: 'beginning' });
  await scene.holds([1, 1, 2], scene.other);
});

test('a destination that was destroyed is made again', async (scene) => {
  await scene.sink({ toStation: scene.other });
  await scene.produce(1);
  await scene.holds([1], scene.other);
  await (await scene.station({ name: scene.other })).destroy();
  await scene.produce(2);
  await scene.holds([2], scene.other);
});

test("a full destination holds the sink up, and an 'ack_based' source keeps what waits", async (scene) => {
  await scene.station({ retentionType: 'ack_based' });
  await scene.station({
    name: scene.other,
    storageType: 'memory',
    maxMemoryBytes: 100_000,
    whenFull: 'reject',
  });
  await scene.sink({ toStation: scene.other });
  for (const value of numbers(20)) await scene.produce(`${value}`.padEnd(10_000));
  await scene.drain();
  assert.equal((await scene.values()).at(-1), 19);
  const { seen } = await scene.consuming({ stationName: scene.other });
  await becomes(() => seen, numbers(20));
  await scene.holds([]);
});

/** Resolves once a message of partition 1 has reached the station `free`, and waits for room in another. */
async function blockSink(scene) {
  const [free, full] = [`${scene.name}-free`, `${scene.name}-full`];
  await scene.station({ partitionsNumber: 2 });
  await scene.station({ name: full, storageType: 'memory', maxMemoryBytes: 15_000 });
  await scene.produce('0'.padEnd(10_000), { stationName: full });
  await scene.sink({ headerName: 'to' });
  await scene.produce('1'.padEnd(10_000), { producerPartitionNumber: 1, headers: { to: `${free},${full}` } });
  await scene.holds([1], free);
  return free;
}

/** A sink asks for longer leases as it goes, so it soon asks for more than there is. */
async function copiesOneByOne(scene, destination, options) {
  for (const value of numbers(10, 2)) {
    await scene.produce(value, options);
    await becomes(async () => (await scene.values(destination)).at(-1), value);
  }
}

test("a full destination does not hold up a sink's other partitions", async (scene) => {
  const free = await blockSink(scene);
  await copiesOneByOne(scene, free, { producerPartitionNumber: 2, headers: { to: free } });
});

test('a sink that waits for a full destination takes a new route', async (scene) => {
  await blockSink(scene);
  await scene.sink({ toStation: scene.other });
  await copiesOneByOne(scene, scene.other, { producerPartitionNumber: 1 });
});
