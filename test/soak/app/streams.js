import { setTimeout as sleep } from 'node:timers/promises';
import { report } from './report.js';
import { optionsOf, STREAMS } from './workload.js';

const MIN_REST_MS = 20;

/** Each resolves once all its messages are confirmed. */
const WAYS = {
  async awaited(producer, messages) {
    for (const options of messages) await producer.produce(options);
  },
  async queued(producer, messages) {
    for (const options of messages) await producer.produce({ ...options, asyncProduce: true });
    await producer.flush();
  },
  batched: (producer, messages) => producer.produceBatch(messages),
  twice: (producer, messages) =>
    Promise.all([producer.produceBatch(messages), producer.produceBatch(messages)]),
};

/** `next[0]` is the stream's next number. It is in shared memory, so that it outlives a terminated thread. */
export async function sendStream(broker, stream, next, isStopping) {
  const { way, perSecond, maxAtOnce = perSecond, stationName = 'events' } = STREAMS[stream];
  const perMs = (perSecond * Number(process.env.LOAD_FACTOR)) / 1000;
  const producer = await broker.producer({ stationName });
  for (let lastMs = performance.now(); !isStopping(); await sleep(Math.max(MIN_REST_MS, 1 / perMs))) {
    // Slow confirmations make the steps larger, so that a busy machine gets the same load.
    const nowMs = performance.now();
    const size = Math.min(maxAtOnce, 1 + Math.floor((nowMs - lastMs) * perMs));
    lastMs = nowMs;
    const from = Atomics.add(next, 0, size);
    report('sent', stream, from + size);
    await WAYS[way](
      producer,
      Array.from({ length: size }, (_, index) => optionsOf(stream, from + index)),
    );
    report('confirmed', stream, from, from + size);
  }
  await producer.destroy();
}

export const streamsWhere = (hasThread) =>
  Object.keys(STREAMS).filter((stream) => (STREAMS[stream].hasThread ?? false) === hasThread);
