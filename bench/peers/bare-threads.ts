import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Contender } from '../harness/contender.js';
import { range } from '../workload/batches.js';
import type { CpuWorkerData } from './threads/cpu-worker.js';

/** The CPU-bound work with no queue at all: how well this machine scales. */
export function bareThreads(threads: number): Contender {
  return {
    name: `bare workers ×${threads}`,
    note: 'No queue: each thread has the payloads already and takes the next index from a shared counter.',
    async open({ payloads, tally }) {
      const nextIndex = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
      const workerData: CpuWorkerData = { tally: tally.memory, sizeBytes: payloads.sizeBytes, nextIndex };
      const file = new URL('./threads/cpu-worker.js', import.meta.url);
      const workers = range(0, threads, () => new Worker(file, { workerData }));
      return {
        prepare(count) {
          Atomics.store(nextIndex, 0, 0);
          return {
            run() {
              for (const worker of workers) worker.postMessage(count);
              return Promise.all(workers.map((worker) => once(worker, 'message')));
            },
          };
        },
        close: () => Promise.all(workers.map((worker) => worker.terminate())),
      };
    },
  };
}
