import { parentPort, workerData } from 'node:worker_threads';
import { recordArrival } from '../../workload/latency.js';
import { Tally } from '../../workload/tally.js';
import type { ReaderData } from '../post-message.js';

const tally = new Tally((workerData as ReaderData).tally);
let timed: { arrivalsUs: Float64Array; next: number } | undefined;

parentPort?.on('message', (message: string | Float64Array | null) => {
  if (typeof message === 'string') {
    if (timed) recordArrival(timed.arrivalsUs, timed.next++);
    tally.readText(message);
  } else if (message) timed = { arrivalsUs: message, next: 0 };
  else parentPort?.postMessage('all read');
});
