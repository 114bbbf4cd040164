import { parentPort, workerData } from 'node:worker_threads';
import { readOrderLine } from '../../workload/orders.js';
import { Tally } from '../../workload/tally.js';
import type { ReaderData } from '../post-message.js';

const tally = new Tally((workerData as ReaderData).tally);

parentPort?.on('message', (lines: string | null) => {
  if (lines === null) parentPort?.postMessage('all read');
  else for (const line of lines.split('\n')) readOrderLine(tally, line);
});
