import type { Receiver, ReceiverEvents } from '../client/consume/receiver.js';
import { Deferred } from '../support/promises.js';
import type { Environment } from './environment.js';
import type { Job } from './protocol.js';

/** What is the same on all of a job's threads. */
export interface PlacedJob {
  readonly jobId: number;
  readonly job: Job;
  /** The app's `process.env` when the job was placed. */
  readonly env: Environment;
  readonly events: ReceiverEvents;
  /** Resolves when the job has loaded on all its threads. */
  readonly mayStart: Promise<unknown>;
}

export type Assignment = ReturnType<typeof newAssignment>;

/** One job's part in one slot. */
export function newAssignment(placed: PlacedJob, concurrency: number, loaded: Deferred) {
  return {
    ...placed,
    concurrency,
    loaded,
    started: new Deferred(),
    isStopping: false,
    /** Once it has started, a failure to load is taken to pass. */
    hasRun: false,
    /** Once a thread has lived with it for a while, so is a thread that keeps dying. */
    isProven: false,
    /** On its present thread. Infinity while it is not running. */
    runningSinceMs: Infinity,
    /** Failures in a row to get it running. */
    failures: 0,
    /** Set while it stays off its slot's thread: until its suspects have run, or its next try is due. */
    absence: undefined as Promise<unknown> | undefined,
    quarantines: new Set<Pick<Receiver, 'stop' | 'abandon'>>(),
  };
}
