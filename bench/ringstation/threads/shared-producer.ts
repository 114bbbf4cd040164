import { parentPort, workerData } from 'node:worker_threads';
import { connect, type SharedHandle } from 'ringstation';
import { Payloads } from '../../workload/payloads.js';
import { withAsyncProduce } from '../feeds.js';

export interface SharedProducerData {
  shared: SharedHandle;
  sizeBytes: number;
}

export interface Order {
  stationName: string;
  count: number;
}

const { shared, sizeBytes } = workerData as SharedProducerData;
const payloads = new Payloads(sizeBytes);
const broker = await connect({ shared });

async function produce({ stationName, count }: Order): Promise<void> {
  const producer = await broker.producer({ stationName });
  await withAsyncProduce({ producer, payloads, count });
  await producer.destroy();
  parentPort?.postMessage('all confirmed');
}

parentPort?.on('message', (order: Order) => void produce(order));
