import { workerData } from 'node:worker_threads';
import { connect } from 'ringstation';
import { sendStream, streamsWhere } from './streams.js';

const { shared, nextNumbers, stopping } = workerData;
const broker = await connect({ shared });
const isStopping = () => Atomics.load(stopping, 0) === 1;
await Promise.all(
  streamsWhere(true).map((stream) => sendStream(broker, stream, nextNumbers[stream], isStopping)),
);
await broker.close();
