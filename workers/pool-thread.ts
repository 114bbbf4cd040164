import { workerData } from 'node:worker_threads';
import { Publishers } from '../engine/client/produce/publishers.js';
import { joinServingThread } from '../engine/client/start.js';
import { drain } from '../engine/pool/drain.js';
import { loadHandlerWork } from '../engine/pool/handler-work.js';
import { forwardOutput } from '../engine/pool/output.js';
import { adoptPreloads } from '../engine/pool/preloads.js';
import type { DrainTask, HandlerJob, ThreadData } from '../engine/pool/protocol.js';
import { loadHopWork, type HopJob } from '../engine/steps/hop-work.js';
import { ignore } from '../engine/support/promises.js';
import { Codecs } from '../engine/validation/codecs.js';

const { preloads, outputCounts } = workerData as ThreadData;
adoptPreloads(preloads);
forwardOutput(outputCounts);

/** What a job has set going outlives it, and also the task that it came with. */
let userJobCount = 0;

export default async function run(task: DrainTask): Promise<void> {
  const client = await joinServingThread(task.client, ignore);
  const codecs = new Codecs(client.schemas.withId);
  const publishers = new Publishers({
    client,
    codecs,
    stationDefaults: task.stationDefaults,
    warn: ignore,
    tidy: undefined,
  });
  const services = { client, codecs, publishers, hasHandled: task.hasHandled };
  await drain(task, (job, events) => {
    if (job.runsUserCode && ++userJobCount > 1) {
      client.channel.tell('reportSharedThread');
      client.channel.flush();
    }
    return job.kind === 'hop'
      ? loadHopWork(job as HopJob, services, events)
      : loadHandlerWork(job as HandlerJob, services, events);
  });
  await client.close(0);
}
