import { parentPort, workerData } from 'node:worker_threads';
import { connect, type SharedHandle } from 'ringstation';
import { Countdown } from '../../workload/countdown.js';
import { Payloads } from '../../workload/payloads.js';
import { Tally } from '../../workload/tally.js';
import { withAsyncProduce } from '../feeds.js';

export interface SharedThreadData {
  shared: SharedHandle;
  sizeBytes: number;
  tally: SharedArrayBuffer;
}

export interface Order {
  action: keyof typeof actions;
  stationName: string;
  count: number;
}

const given = workerData as SharedThreadData;
const payloads = new Payloads(given.sizeBytes);
const tally = new Tally(given.tally);
const broker = await connect({ shared: given.shared });

async function produce(stationName: string, count: number): Promise<void> {
  const producer = await broker.producer({ stationName });
  await withAsyncProduce({ producer, payloads, count });
  await producer.destroy();
}

async function consume(stationName: string, count: number): Promise<void> {
  const consumer = await broker.consumer({ stationName, consumerName: 'reader' });
  const deliveries = new Countdown(count);
  await consumer.consume((message) => {
    tally.readBytes(message.getData());
    deliveries.tick();
  });
  await deliveries.done;
  await consumer.stop();
  await consumer.destroy();
}

const actions = { produce, consume };

parentPort?.on('message', ({ action, stationName, count }: Order) => {
  void actions[action](stationName, count).then(() => parentPort?.postMessage('done'));
});
