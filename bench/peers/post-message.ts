import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Round, Session, Stage } from '../harness/contender.js';
import { sendOrdersInBatches } from '../workload/batches.js';
import { LatencyLog } from '../workload/latency.js';
import { orderAsLine } from '../workload/orders.js';

export interface ReaderData {
  tally: SharedArrayBuffer;
  dir: string;
}

export function open(stage: Stage): Session {
  return openReader(stage, 'message-reader', (worker, count) => ({
    run() {
      for (let index = 0; index < count; index++) worker.postMessage(stage.payloads.text(index));
      return untilRead(worker);
    },
  }));
}

export function openPaced(stage: Stage): Session {
  return openReader(stage, 'message-reader', (worker, count) => {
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

export function openWithOrders(stage: Stage): Session {
  return openReader(stage, 'order-reader', (worker, count) => ({
    async run() {
      await sendOrdersInBatches({ payloads: stage.payloads, count }, async (orders) =>
        worker.postMessage(orders.map(orderAsLine).join('\n')),
      );
      await untilRead(worker);
    },
  }));
}

/** Runs a file of `threads/`, which answers a `null` once it has read all that came before. */
export function openReader(
  { tally, dir }: Stage,
  thread: string,
  round: (worker: Worker, count: number) => Round,
): Session {
  const workerData: ReaderData = { tally: tally.memory, dir };
  const worker = new Worker(new URL(`./threads/${thread}.js`, import.meta.url), { workerData });
  return { prepare: (count) => round(worker, count), close: () => worker.terminate() };
}

export function untilRead(worker: Worker): Promise<unknown> {
  worker.postMessage(null);
  return once(worker, 'message');
}
