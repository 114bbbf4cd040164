import { reportAndAck } from './report.js';
import { OBSERVERS } from './workload.js';

const module = new URL('./pool-steps.js', import.meta.url);

const LETTERS = { dlsStation: 'failed', dlsRetentionSeconds: 10 };

const STATIONS = {
  failed: { retentionType: 'ack_based' },
  // The cap is well under the retention, so nothing expires before every group has had it.
  events: {
    ...LETTERS,
    partitionsNumber: 3,
    retentionType: 'messages',
    retentionValue: 40_000,
    maxBacklog: 10_000,
  },
  copies: { ...LETTERS, retentionType: 'ack_based' },
  evens: { retentionType: 'bytes', retentionValue: 2 ** 26, maxBacklog: 10_000 },
  relayed: { retentionType: 'ack_based' },
  memory: { storageType: 'memory', maxMemoryBytes: 2 ** 22 },
  traps: { retentionType: 'ack_based', durability: 'write' },
};

export const DEFAULTS = {
  station: { idempotencyWindowMs: Number(process.env.ID_WINDOW_MS) },
  // No deadline passes on a busy machine, because the audit would take its redelivery for a fault.
  consumer: { maxAckTimeMs: 600_000, retry: { intervalMs: 5 }, batchSize: 100, batchMaxTimeToWaitMs: 20 },
};

export async function declarePipeline(broker) {
  for (const [name, options] of Object.entries(STATIONS)) await broker.station({ name, ...options });
  await broker.attachFunction({
    stationName: 'copies',
    name: 'sift',
    module,
    export: 'sift',
    maxAckTimeMs: 600_000,
  });
  await broker.attachSink({ stationName: 'events', name: 'exchange', headerName: 'to' });
}

/** Resolves to the running consumers, by name. */
export async function startConsumers(broker) {
  const consumers = {};
  async function open(consumerName, options = {}) {
    const { stationName, ordered } = OBSERVERS[consumerName] ?? {};
    const consumer = await broker.consumer({ stationName, consumerName, ordered, ...options });
    // The rejection of a promise of our own ends the process.
    void consumer.done.then();
    return (consumers[consumerName] = consumer);
  }

  await (await open('keyed', { parallelism: 8 })).consume({ module, export: 'keyed' });
  await (await open('copies')).consumeBatch({ module, export: 'copies' });
  await (
    await open('relay', { stationName: 'events', parallelism: 200 })
  ).consume({ module, export: 'relay' });
  await (
    await open('trap', { stationName: 'traps', maxAckTimeMs: 100, maxMsgDeliveries: Infinity })
  ).consume({ module, export: 'blockThread' });

  await (
    await open('lagging')
  ).consumeBatch((messages) => {
    for (const message of messages) reportAndAck('lagging', message);
  });
  (await open('evens')).on('message', (message) => reportAndAck('evens', message));
  for (const name of ['relayed', 'failed', 'memory'])
    await (await open(name)).consume((message) => reportAndAck(name, message));
  return consumers;
}
