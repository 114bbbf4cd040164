import { parentPort, workerData } from 'node:worker_threads';
import { Tally } from '../../workload/tally.js';

const tally = new Tally(workerData as SharedArrayBuffer);

parentPort?.on('message', (payload: string | null) => {
  if (payload === null) parentPort?.postMessage('all read');
  else tally.readText(payload);
});
