import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Rig } from './contender.js';
import type { Order, SharedThreadData } from './threads/shared-thread.js';

function startThread({ broker, payloads, tally }: Rig): Worker {
  const workerData: SharedThreadData = {
    shared: broker.share(),
    sizeBytes: payloads.sizeBytes,
    tally: tally.memory,
  };
  const file = new URL('./threads/shared-thread.js', import.meta.url);
  return new Worker(file, { workerData, transferList: [workerData.shared.port] });
}

/** A feed, or a way to receive, on one of the program's own threads. That starts in the warm-up. */
export function onSharedThread(action: Order['action']): (rig: Rig) => Promise<void> {
  let worker: Worker | undefined;
  return async (rig) => {
    worker ??= startThread(rig);
    worker.postMessage({ action, stationName: rig.station.name, count: rig.count } satisfies Order);
    await once(worker, 'message');
  };
}
