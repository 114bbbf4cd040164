import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Round, Session, Stage } from '../harness/contender.js';
import { LatencyLog } from '../workload/latency.js';

export function open(stage: Stage): Session {
  return openReader(stage, (worker, count) => ({
    run() {
      for (let index = 0; index < count; index++) worker.postMessage(stage.payloads.text(index));
      return untilRead(worker);
    },
  }));
}

export function openPaced(stage: Stage): Session {
  return openReader(stage, (worker, count) => {
    const log = new LatencyLog(count);
    worker.postMessage(log.arrivalsUs);
    return {
      async run() {
        await log.paceEach((index) => worker.postMessage(stage.payloads.text(index)));
        await untilRead(worker);
      },
      finish: () => log.percentiles(),
    };
  });
}

function openReader({ tally }: Stage, round: (worker: Worker, count: number) => Round): Session {
  const worker = new Worker(new URL('./threads/message-reader.js', import.meta.url), {
    workerData: tally.memory,
  });
  return { prepare: (count) => round(worker, count), close: () => worker.terminate() };
}

function untilRead(worker: Worker): Promise<unknown> {
  worker.postMessage(null);
  return once(worker, 'message');
}
