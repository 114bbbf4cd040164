import type { Receiver, ReceiverEvents } from '../client/consume/receiver.js';
import { Deferred } from '../support/deferred.js';
import type { Environment } from './environment.js';
import type { Job } from './protocol.js';

/** One job's part in one slot. */
export interface Assignment {
  readonly jobId: number;
  readonly job: Job;
  /** The app's `process.env` when the job was placed. */
  readonly env: Environment;
  readonly concurrency: number;
  readonly events: ReceiverEvents;
  readonly loaded: Deferred;
  /** Resolves when all the job's assignments have loaded. */
  readonly mayStart: Promise<unknown>;
  readonly started: Deferred;
  isStopping: boolean;
  /** Once it has started, a failure to load is taken to pass. */
  hasRun: boolean;
  /** Once a thread has lived with it for a while, so is a thread that keeps dying. */
  isProven: boolean;
  /** On its present thread. Infinity while it is not running. */
  runningSinceMs: number;
  /** Failures in a row to get it running. */
  failures: number;
  /** Set while it stays off its slot's thread: until its suspects have run, or its next try is due. */
  absence: Promise<unknown> | undefined;
  readonly quarantines: Set<Pick<Receiver, 'stop' | 'abandon'>>;
}

export function newAssignment(
  given: Pick<Assignment, 'jobId' | 'job' | 'env' | 'concurrency' | 'events' | 'loaded' | 'mayStart'>,
): Assignment {
  return {
    ...given,
    started: new Deferred(),
    isStopping: false,
    hasRun: false,
    isProven: false,
    runningSinceMs: Infinity,
    failures: 0,
    absence: undefined,
    quarantines: new Set(),
  };
}
