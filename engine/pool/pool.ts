import type { Piscina } from 'piscina';
import type { Backend } from '../backend/backend.js';
import type { StationSettings } from '../backend/settings.js';
import type { Reception, ReceptionEvents } from '../delivery/reception.js';
import { within } from '../support/alarm.js';
import { brokerClosed } from '../support/common-errors.js';
import { Deferred, ignore } from '../support/deferred.js';
import { messageOf } from '../support/errors.js';
import { threadEntry, YOUNG_HEAP } from '../support/threads.js';
import { moduleOptionsOf } from './node-options.js';
import { newOutputCounts, printOutput } from './output.js';
import { PoolThread } from './pool-thread.js';
import { programPreloads } from './preloads.js';
import type { Job, ThreadData } from './protocol.js';
import { type Share, Slot, type SlotOwner } from './slot.js';

export interface PoolOptions {
  backend: Backend;
  threads: number;
  stationDefaults: StationSettings;
  warn(message: string): void;
}

export interface PoolStats {
  size: number;
  /** Empty until the pool starts. The times count from each thread's start. */
  threads: { id: number; activeMs: number; idleMs: number }[];
}

/** How long a thread that has no more jobs gets to leave the backend in good order. */
const LEAVE_MS = 500;
/** What a thread gets even when the time to close is up. */
const MIN_GRACE_MS = 50;

const graceMs = (timeoutMs: number): number => Math.min(Math.max(timeoutMs, MIN_GRACE_MS), LEAVE_MS);

/** Runs jobs on Piscina's threads, which start with the first job. */
export class Pool {
  readonly #options: PoolOptions;
  #started: Promise<{ piscina: Piscina; slots: Slot[] }> | undefined;
  #lastJobId = 0;
  #isClosed = false;

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  /** Spreads `parallelism` over the threads that have the fewest jobs. No handler runs before `after`. */
  run(job: Job, parallelism: number, events: ReceptionEvents, after?: Promise<unknown>): Reception {
    const jobId = ++this.#lastJobId;
    const env = { ...process.env };
    const placed = (this.#started ??= this.#start()).then(({ slots }) => {
      const chosen = slots.toSorted((a, b) => a.load - b.load).slice(0, parallelism);
      const loads = chosen.map(() => new Deferred());
      const mayStart = Promise.all([after, ...loads.map(({ promise }) => promise)]);
      mayStart.catch(ignore);
      return chosen.map((slot, index) => {
        const slotCount = Math.ceil((parallelism - index) / chosen.length);
        const share: Share = {
          jobId,
          job,
          env,
          slots: slotCount,
          events,
          loaded: loads[index]!,
          mayStart,
          started: new Deferred(),
          isStopping: false,
        };
        slot.add(share);
        return { slot, share };
      });
    });
    const ready = placed
      .then((shares) => Promise.all(shares.map(({ share }) => share.started.promise)))
      .then(ignore);
    let stopped: Promise<void> | undefined;
    const stop = (): Promise<void> =>
      (stopped ??= placed
        .then((shares) => Promise.all(shares.map(({ slot, share }) => slot.stop(share))))
        .then(ignore, ignore));
    return {
      ready,
      stop,
      abandon(reason) {
        void stop();
        placed.then((shares) => shares.forEach(({ slot, share }) => slot.abandon(share, reason)), ignore);
      },
    };
  }

  async stats(): Promise<PoolStats> {
    const threads = ((await this.#started?.catch(ignore))?.piscina.threads ?? []).map((thread) => {
      const { active, idle } = thread.performance.eventLoopUtilization();
      return { id: thread.threadId, activeMs: active, idleMs: idle };
    });
    return { size: this.#options.threads, threads };
  }

  /** Call once every job has been stopped or abandoned. */
  async vacate(timeoutMs = LEAVE_MS): Promise<void> {
    this.#isClosed = true;
    const started = await this.#started?.catch(ignore);
    if (started) await within(graceMs(timeoutMs), Promise.all(started.slots.map((slot) => slot.vacated)));
  }

  /** A thread inside a native call ends only when that call returns, and is not waited for. */
  async destroy(timeoutMs = LEAVE_MS): Promise<void> {
    const started = await this.#started?.catch(ignore);
    if (started) await within(graceMs(timeoutMs), started.piscina.destroy());
  }

  async #start(): Promise<{ piscina: Piscina; slots: Slot[] }> {
    const { backend, threads, stationDefaults } = this.#options;
    const warn = (message: string): void => (this.#isClosed ? undefined : this.#options.warn(message));
    const filename = threadEntry('pool-thread');
    const { Piscina } = await import('piscina');
    const workerData: ThreadData = { preloads: programPreloads(), outputCounts: newOutputCounts() };
    // Piscina's default way of waiting would freeze a thread's timers and ports between tasks.
    const piscina = new Piscina({
      filename,
      minThreads: threads,
      maxThreads: threads,
      atomics: 'disabled',
      execArgv: moduleOptionsOf(process.execArgv).execArgv,
      workerData,
      resourceLimits: YOUNG_HEAP,
      recordTiming: false,
    });
    piscina.on('message', (message: unknown) => printOutput(message, workerData.outputCounts));
    piscina.on('error', (error: unknown) => warn(`An idle pool thread failed: ${messageOf(error)}`));
    const startThread: SlotOwner['startThread'] = (calls) => {
      if (this.#isClosed) throw brokerClosed();
      return new PoolThread(piscina, backend, stationDefaults, calls);
    };
    return { piscina, slots: Array.from({ length: threads }, () => new Slot({ startThread, warn })) };
  }
}
