import { setTimeout as sleep } from 'node:timers/promises';
import { report } from './report.js';
import { optionsOf, STREAMS } from './workload.js';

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
  const { way, size, restMs, stationName = 'events' } = STREAMS[stream];
  const producer = await broker.producer({ stationName });
  do {
    const from = Atomics.add(next, 0, size);
    report('sent', stream, from + size);
    await WAYS[way](
      producer,
      Array.from({ length: size }, (_, index) => optionsOf(stream, from + index)),
    );
    report('confirmed', stream, from, from + size);
    await sleep(restMs);
  } while (!isStopping());
  await producer.destroy();
}

export const streamsWhere = (hasThread) =>
  Object.keys(STREAMS).filter((stream) => (STREAMS[stream].hasThread ?? false) === hasThread);
