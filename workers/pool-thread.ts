import { workerData } from 'node:worker_threads';
import { Publishers } from '../engine/api/publishers.js';
import { type HopJob, type HopServices, loadHopWork } from '../engine/pipeline/hop-work.js';
import { Codecs } from '../engine/pipeline/schemas/codecs.js';
import { drain } from '../engine/pool/drain.js';
import { type HandlerServices, HandlerWork } from '../engine/pool/handler-work.js';
import { forwardOutput } from '../engine/pool/output.js';
import { adoptPreloads } from '../engine/pool/preloads.js';
import type { DrainTask, HandlerJob, ThreadData } from '../engine/pool/protocol.js';
import { joinAuthority } from '../engine/serving/start.js';
import { ignore } from '../engine/support/deferred.js';

const { preloads, outputCounts } = workerData as ThreadData;
adoptPreloads(preloads);
forwardOutput(outputCounts);

/** What a job has set going outlives it, and also the task that it came with. */
let userJobCount = 0;

export default async function run(task: DrainTask): Promise<void> {
  const backend = await joinAuthority(task.backend, ignore);
  const codecs = new Codecs(backend);
  const publishers = new Publishers({
    backend,
    codecs,
    stationDefaults: task.stationDefaults,
    warn: ignore,
    tidy: undefined,
  });
  const services: HandlerServices & HopServices = {
    backend,
    codecs,
    hasHandled: task.hasHandled,
    decoder: (deserialize) => codecs.decoder(deserialize),
    producerFor: (origin) => publishers.forHandlersOf(origin),
    openStation: (name) => publishers.openStation(name),
  };
  await drain(task, (job, events) => {
    if (job.runsUserCode && ++userJobCount > 1) backend.reportSharedThread();
    return job.kind === 'hop'
      ? loadHopWork(job as HopJob, services, events)
      : HandlerWork.load(job as HandlerJob, services, events);
  });
  await backend.close(0);
}
