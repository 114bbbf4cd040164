import { Piscina } from 'piscina';
import type { Session, Stage } from '../harness/contender.js';
import { sendInBatches } from '../workload/batches.js';

export function open({ payloads, tally, threads = 1 }: Stage): Session {
  const pool = new Piscina<string[], void>({
    filename: new URL('./threads/piscina-task.js', import.meta.url).href,
    workerData: tally.memory,
    minThreads: threads,
    maxThreads: threads,
    // The next batch is then already with the thread when it finishes one.
    concurrentTasksPerWorker: 2,
  });
  const run = (count: number) =>
    sendInBatches(
      { payloads, count },
      (index) => payloads.text(index),
      (batch) => pool.run(batch),
    );
  return { prepare: (count) => ({ run: () => run(count) }), close: () => pool.destroy() };
}
