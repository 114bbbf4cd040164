import { parentPort, workerData } from 'node:worker_threads';
import { doCpuWork } from '../../workload/cpu-work.js';
import { Payloads } from '../../workload/payloads.js';
import { Tally } from '../../workload/tally.js';

export interface CpuWorkerData {
  tally: SharedArrayBuffer;
  sizeBytes: number;
  nextIndex: Int32Array;
}

const given = workerData as CpuWorkerData;
const tally = new Tally(given.tally);
const payloads = new Payloads(given.sizeBytes);
const claimIndex = () => Atomics.add(given.nextIndex, 0, 1);

parentPort?.on('message', (count: number) => {
  for (let index = claimIndex(); index < count; index = claimIndex()) {
    doCpuWork(payloads.bytes(index));
    tally.readBytes(payloads.bytes(index));
  }
  parentPort?.postMessage('all done');
});
