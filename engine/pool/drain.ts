import { Channel } from '../support/channel.js';
import { brokerClosed } from '../support/common-errors.js';
import { Deferred } from '../support/deferred.js';
import { handlerError } from '../support/errors.js';
import { fromWire, toWire } from '../support/wire-error.js';
import { HandlerWork, type ThreadServices } from './handler-work.js';
import type { DrainTask, HostCalls, ThreadCalls } from './protocol.js';

/** The one task of a pool thread. It serves every job that it is given, and ends when it is told to. */
export async function drain({ control }: DrainTask, services: ThreadServices): Promise<void> {
  const works = new Map<number, HandlerWork>();
  const finished = new Deferred();
  const calls: ThreadCalls = {
    async load(jobId, job) {
      const work = await HandlerWork.load(job, services, {
        failed(thrown) {
          if (Atomics.load(job.wantsErrors, 0)) channel.tell('failed', jobId, toWire(handlerError(thrown)));
        },
        ended: (reason) => channel.tell('ended', jobId, toWire(reason)),
      });
      works.set(jobId, work);
    },
    start: (jobId, slots) => works.get(jobId)!.start(slots),
    async stop(jobId) {
      await works.get(jobId)?.stop();
      works.delete(jobId);
    },
    abandon: (jobId, reason) => works.get(jobId)?.abandon(fromWire(reason)),
    finish: () => finished.resolve(),
  };
  const channel = new Channel<HostCalls>(control, calls, () => {
    finished.resolve();
    return brokerClosed();
  });
  channel.hold();
  await finished.promise;
  await services.backend.close(0);
  channel.close(brokerClosed());
}
