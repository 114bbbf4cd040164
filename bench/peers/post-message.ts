import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Session, Stage } from '../harness/contender.js';

export function open({ payloads, tally }: Stage): Session {
  const worker = new Worker(new URL('./threads/message-reader.js', import.meta.url), {
    workerData: tally.memory,
  });
  return {
    prepare: (count) => ({
      async run() {
        for (let index = 0; index < count; index++) worker.postMessage(payloads.text(index));
        worker.postMessage(null);
        await once(worker, 'message');
      },
    }),
    close: () => worker.terminate(),
  };
}
