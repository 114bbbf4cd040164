import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { sorted } from '../../helpers/lists.js';
import { until } from '../../helpers/until.js';
import { test } from '../contract.js';
import { fixture, numbers, valueOf } from '../scene.js';

test('calls keep their order and get their sequences, awaited or not', async (scene) => {
  const producer = await scene.producer();
  const results = await Promise.all(numbers(300).map((message) => producer.produce({ message })));
  assert.deepEqual(
    results,
    numbers(300, 1).map((sequence) => ({ partition: 1, sequence, duplicate: false })),
  );
  assert.deepEqual((await scene.drain()).seen, numbers(300));
});

test('flush confirms all that asyncProduce has queued', async (scene) => {
  const [station, producer] = [await scene.station(), await scene.producer()];
  for (const message of numbers(1000)) await producer.produce({ message, asyncProduce: true });
  await producer.flush();
  assert.equal((await station.stats()).messages, 1000);
  assert.deepEqual((await scene.drain()).seen, numbers(1000));
});

test('flush confirms all that write has queued, in order', async (scene) => {
  const [station, producer] = [await scene.station(), await scene.producer()];
  for (const message of numbers(1000)) if (!producer.write(message)) await producer.ready();
  await producer.flush();
  assert.equal((await station.stats()).messages, 1000);
  assert.deepEqual((await scene.drain()).seen, numbers(1000));
});

test('a batch with an invalid message stores none', async (scene) => {
  const producer = await scene.producer();
  await assert.rejects(producer.produceBatch([{ message: 1 }, { message: undefined }]), {
    code: 'INVALID_MESSAGE',
  });
  assert.deepEqual(await producer.produceBatch([]), []);
  assert.equal((await producer.produce({ message: 2 })).sequence, 1);
});

test('a key or a number picks the partition, and the rest is spread evenly', async (scene) => {
  await scene.station({ partitionsNumber: 4 });
  await scene.send(numbers(40));
  assert.deepEqual(await scene.produce(0, { producerPartitionKey: 'a' }), {
    partition: (3387765255 % 4) + 1,
    sequence: 11,
    duplicate: false,
  });
  assert.equal((await scene.produce(0, { producerPartitionNumber: 2 })).partition, 2);
  await assert.rejects(scene.produce(0, { producerPartitionNumber: 5 }), { code: 'INVALID_OPTION' });
  await scene.statsBecome({
    partitions: [10, 11, 10, 11].map((messages, index) => ({
      partition: index + 1,
      firstSequence: 1,
      lastSequence: messages,
      messages,
    })),
  });
});

test('a producer with a list of stations stores in each', async (scene) => {
  await (await scene.producer({ stationName: [scene.name, scene.other] })).produce({ message: 1 });
  assert.deepEqual([await scene.values(), await scene.values(scene.other)], [[1], [1]]);
});

test('a repeated msgId answers with its original, within a batch and on many partitions', async (scene) => {
  await scene.station({ partitionsNumber: 3 });
  const producer = await scene.producer();
  const batch = numbers(20).map((n) => ({ message: n % 10, msgId: `${n % 10}` }));
  const results = await producer.produceBatch(batch);
  assert.equal(results.filter(({ duplicate }) => duplicate).length, 10);
  const repeats = results.map((result) => ({ ...result, duplicate: true }));
  assert.deepEqual(repeats.slice(10), repeats.slice(0, 10));
  assert.deepEqual(await producer.produceBatch(batch), repeats);
  assert.deepEqual(sorted(await scene.values()), numbers(10));
});

test('a msgId is still known when its message has gone', async (scene) => {
  const station = await scene.station({ retentionType: 'messages', retentionValue: 1 });
  await scene.send([1, 2], (n) => ({ msgId: `${n}` }));
  assert.equal((await scene.produce(1, { msgId: '1' })).duplicate, true);
  await station.purge();
  assert.equal((await scene.produce(2, { msgId: '2' })).duplicate, true);
});

test('a msgId is forgotten after its window, and never known with none', async (scene) => {
  const station = await scene.station({ idempotencyWindowMs: 150 });
  const startMs = Date.now();
  await scene.produce(1, { msgId: 'id' });
  await until(async () => !(await scene.produce(2, { msgId: 'id' })).duplicate);
  assert.ok(Date.now() - startMs >= 149);
  await station.update({ idempotencyWindowMs: 0 });
  await scene.send([3, 4], () => ({ msgId: 'id' }));
  assert.deepEqual(await scene.values(), [1, 2, 3, 4]);
});

test('a delayed message waits without holding up others, and keeps its key, headers and partition', async (scene) => {
  await scene.station({ partitionsNumber: 4 });
  const arrivals = [];
  const { consumer, seen } = await scene.consuming({}, (message) => void arrivals.push(message));
  const extras = { producerPartitionKey: 'a', headers: { h: 'v' } };
  const dueAtMs = Date.now() + 200;
  const producer = await scene.producer();
  const results = await producer.produceBatch([
    { message: 1, ...extras },
    { message: 2, ...extras, delayMs: 200 },
  ]);
  assert.deepEqual(results[1], { partition: 4, sequence: 0, duplicate: false });
  await consumer.idle();
  await scene.produce(3, { ...extras, delayMs: 30 * 86_400_000 });
  await scene.produce(4, extras);
  await until(() => seen.length === 3);
  assert.deepEqual(seen, [1, 2, 4]);
  const late = arrivals[1];
  assert.deepEqual([late.getKey(), late.getHeaders(), late.getPartition()], ['a', { h: 'v' }, 4]);
  assert.ok(late.getTimeSent().getTime() >= dueAtMs - 1);
  await scene.statsBecome({ delayed: 1, messages: 3 });
});

test('a delayed message with a repeated msgId is stored once', async (scene) => {
  const options = { msgId: 'id', delayMs: 20 };
  await scene.produce(1, options);
  assert.equal((await scene.produce(2, options)).duplicate, true);
  assert.deepEqual((await scene.drain()).seen, [1]);
});

test('many delayed messages all come once, past others that are far from due', async (scene) => {
  await scene.send(numbers(1100), () => ({ delayMs: 3_600_000 }));
  await scene.send(numbers(100), (n) => ({ delayMs: 1 + n }));
  await scene.statsBecome({ messages: 100, delayed: 1100 });
  assert.deepEqual(sorted(await scene.values()), numbers(100));
});

test('read pages through a partition', async (scene) => {
  const station = await scene.station();
  await scene.send(numbers(30, 1));
  const page = async (options) => (await station.read(options)).map(valueOf);
  assert.deepEqual(await page({ from: 11, limit: 12 }), numbers(12, 11));
  assert.deepEqual(await page({ from: 29 }), [29, 30]);
  assert.deepEqual(await page({ from: 31 }), []);
  assert.deepEqual(await page({ maxBytes: 3 }), [1, 2, 3]);
});

test("a program's own thread produces and consumes through a shared handle", async (scene) => {
  await scene.produce(-1, { msgId: 'from both threads' });
  const handle = scene.broker.share();
  const worker = new Worker(fixture('shared-thread'), {
    workerData: { handle, stationName: scene.name, count: 200 },
    transferList: [handle.port],
    execArgv: [],
  });
  assert.deepEqual(await once(worker, 'message'), [{ isDuplicate: true, first: -1 }]);
  assert.deepEqual(sorted((await scene.drain()).seen), numbers(200));
});
