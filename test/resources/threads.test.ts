import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { MessagePort } from 'node:worker_threads';
import { openFaultyBroker } from '../log/faulty-broker.js';
import {
  assertRefused,
  capped,
  drain,
  KIB,
  MIB,
  openStation,
  readValues,
  runProgram,
} from '../stores/local/station/helpers.js';
import { tempDir } from '../helpers/broker.js';
import { CLEAN_EXIT, withPreload } from '../helpers/program.js';

const fixture = (name) => new URL(`fixtures/${name}`, import.meta.url);

/** The bytes of text and of unshared memory in a message that has been posted. What was moved has none left. */
function copiedBytesOf(value) {
  if (typeof value === 'string') return value.length;
  if (ArrayBuffer.isView(value)) return copiedBytesOf(value.buffer);
  if (value instanceof ArrayBuffer) return value.byteLength;
  return Object.values(value ?? {}).reduce((total, part) => total + copiedBytesOf(part), 0);
}

test('guarantee 8: no payload is copied through postMessage, in either direction', async (t) => {
  // The writer of this broker runs on this thread, so both ends of its port are seen.
  const { broker, produce } = await openFaultyBroker(t);
  const { mock } = t.mock.method(MessagePort.prototype, 'postMessage');
  const sizes = [20 * KIB, 200 * KIB, 5 * MIB];
  for (const size of sizes) await produce(Buffer.alloc(size));
  const received = await drain(await broker.consumer({ stationName: 'events', consumerName: 'audit' }));

  assert.deepEqual(
    received.map((message) => message.getData().length),
    sizes,
  );
  const copiedBytes = copiedBytesOf(mock.calls.map((call) => call.arguments[0]));
  assert.ok(copiedBytes > 0 && copiedBytes < sizes[0], `${copiedBytes} bytes`);
});

test('guarantee 8: with consumers, a function and a sink at idle, no thread polls or spins', async (t) => {
  const options = { ...withPreload(fixture('count-callbacks.cjs')), timeout: 30_000 };
  assert.deepEqual(await runProgram(t, fixture('fall-quiet.js'), [tempDir(t)], options), CLEAN_EXIT);
});

test('guarantee 10: if the writer dies, every waiting produce rejects, and what was confirmed is safe', async (t) => {
  const started = once(process, 'worker');
  const { broker, station, producer, join, restart } = await openStation(t, capped('wait', 1), {
    threads: 1,
  });
  const [writer] = await started;
  await producer.produce({ message: 1 });
  const consumer = await join();
  const handler = new AbortController();
  await consumer.consume(() => once(handler.signal, 'abort').then(() => {}));
  const waiting = [
    producer.produce({ message: 2, ackWaitSec: Infinity }),
    producer.produceBatch([{ message: 3, ackWaitSec: Infinity }]),
    broker.produce({ stationName: 'orders', message: 4, ackWaitSec: Infinity }),
    consumer.done,
  ].map((call) => assertRefused(call, 'WRITER_DIED'));
  await station.stats();

  await writer.terminate();
  await Promise.all(waiting);
  await assertRefused(producer.produce({ message: 5 }), 'WRITER_DIED');
  // Otherwise close() waits for the handler until its deadline.
  handler.abort();
  assert.deepEqual(await readValues((await restart()).station), [1]);
});

test('guarantee 13: the pool starts at first use, an unwritten message keeps the process alive, and an idle broker does not', async (t) => {
  const dataDir = tempDir(t);
  const outcome = await runProgram(t, fixture('count-threads.js'), [dataDir], { timeout: 30_000 });
  assert.deepEqual(outcome, {
    ...CLEAN_EXIT,
    stdout: 'imported: 0\nconsumed here: 1\nconsumed on the pool: 3\n',
  });
  assert.deepEqual(await readValues((await openStation(t, {}, { dataDir })).station), [1, 2]);
});

test('guarantee 11: the shared memory of destroyed stations is freed', async (t) => {
  assert.deepEqual(await runProgram(t, fixture('destroy-stations.js')), CLEAN_EXIT);
});
