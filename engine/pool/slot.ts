import type { ReceptionEvents } from '../delivery/reception.js';
import { within } from '../support/alarm.js';
import { loadError } from '../support/common-errors.js';
import { type Deferred, ignore } from '../support/deferred.js';
import { asRingstationError, type RingstationError } from '../support/errors.js';
import { fromWire, toWire } from '../support/wire-error.js';
import type { Environment } from './environment.js';
import { type PoolThread, THREAD_GONE } from './pool-thread.js';
import type { HostCalls, Job } from './protocol.js';

/** One job's share of one slot. */
export interface Share {
  readonly jobId: number;
  readonly job: Job;
  /** The app's `process.env` when the job was placed. */
  readonly env: Environment;
  readonly slots: number;
  readonly events: ReceptionEvents;
  readonly loaded: Deferred;
  /** Resolves when all the job's shares have loaded. */
  readonly mayStart: Promise<unknown>;
  readonly started: Deferred;
  isStopping: boolean;
}

export interface SlotOwner {
  startThread(calls: HostCalls): PoolThread;
  warn(message: string): void;
}

/** A thread that dies this often in a row, with no message to blame, is being killed by a module. */
const MAX_IDLE_DEATHS = 3;
/** A `setup` that takes longer no longer holds up the thread's other modules. */
const LOAD_PATIENCE_MS = 1000;

/** A place in the pool. It has a thread while it has shares, and gives them a new one if that dies. */
export class Slot {
  readonly #owner: SlotOwner;
  readonly #shares = new Map<number, Share>();
  #thread: PoolThread | undefined;
  #lastEnded: Promise<unknown> = Promise.resolve();
  #idleDeaths = 0;
  /** The share whose module the thread was last asked to load, until it has. */
  #loading: Share | undefined;
  #loads: Promise<unknown> = Promise.resolve();

  constructor(owner: SlotOwner) {
    this.#owner = owner;
  }

  get load(): number {
    return this.#shares.size;
  }

  /** Resolves when the slot's last thread has left the backend. */
  get vacated(): Promise<unknown> {
    return this.#lastEnded;
  }

  add(share: Share): void {
    this.#shares.set(share.jobId, share);
    if (this.#thread) this.#run(this.#thread, [share]);
    else this.#startThread();
  }

  async stop(share: Share): Promise<void> {
    share.isStopping = true;
    const thread = this.#thread;
    if (this.#loading === share) await this.#loads;
    share.loaded.resolve();
    await thread?.channel.ask('stop', share.jobId).catch(ignore);
    share.started.resolve();
    this.#remove(share);
  }

  abandon(share: Share, reason: RingstationError): void {
    this.#thread?.channel.tell('abandon', share.jobId, toWire(reason));
  }

  #remove(share: Share): void {
    this.#shares.delete(share.jobId);
    if (this.#loading === share) this.#loading = undefined;
    if (this.#shares.size > 0) return;
    // A thread without a task no longer keeps the process alive.
    this.#thread?.channel.tell('finish');
    this.#thread = undefined;
    this.#idleDeaths = 0;
  }

  #startThread(): void {
    let thread: PoolThread;
    try {
      thread = this.#owner.startThread({
        failed: (jobId, error) => this.#shares.get(jobId)?.events.failed(fromWire(error)),
        ended: (jobId, reason) => this.#shares.get(jobId)?.events.ended(fromWire(reason)),
      });
    } catch (error) {
      for (const share of this.#shares.values()) this.#fail(share, asRingstationError(error));
      return;
    }
    this.#thread = thread;
    this.#lastEnded = thread.ended.then(
      (death) => this.#thread === thread && this.#replace(thread, death ?? 'it ended'),
    );
    this.#run(thread, [...this.#shares.values()]);
  }

  /** Modules load one at a time, so that a death meanwhile has one cause, and all before any starts. */
  #run({ channel }: PoolThread, shares: Share[]): void {
    const failShare = (share: Share) => (error: unknown) => {
      if (error !== THREAD_GONE) this.#fail(share, asRingstationError(error));
    };
    const loads = new Map<Share, Promise<void>>();
    const isWanted = (share: Share): boolean => this.#shares.has(share.jobId) && !share.isStopping;
    for (const share of shares) {
      const load = async (): Promise<void> => {
        if (!isWanted(share)) return;
        this.#loading ??= share;
        await channel.ask('load', share.jobId, share.job, share.env);
        if (this.#loading === share) this.#loading = undefined;
        share.loaded.resolve();
      };
      loads.set(share, this.#loads.then(load));
      this.#loads = this.#loads.then(() => within(LOAD_PATIENCE_MS, loads.get(share)!.catch(ignore)));
    }
    for (const share of shares) {
      Promise.all([loads.get(share), this.#loads, share.mayStart])
        .then(() => (isWanted(share) ? channel.ask('start', share.jobId, share.slots) : undefined))
        .then(() => share.started.resolve(), failShare(share));
    }
  }

  #replace(dead: PoolThread, death: string): void {
    const loading = this.#loading;
    this.#thread = this.#loading = undefined;
    this.#idleDeaths = dead.hasHandled ? 0 : this.#idleDeaths + 1;
    if (this.#idleDeaths >= MAX_IDLE_DEATHS || (loading && this.#shares.size === 1 && !dead.hasHandled)) {
      this.#idleDeaths = 0;
      // The others ran well before the newest came. If it was not the cause, they come under suspicion in turn.
      const suspect = loading ?? [...this.#shares.values()].at(-1);
      if (suspect)
        this.#fail(
          suspect,
          loadError(`${suspect.job.label} ends its thread before it has handled any message (${death}).`),
        );
    } else this.#owner.warn(`A pool thread was replaced: ${death}`);
    for (const share of this.#shares.values()) if (share.isStopping) this.#shares.delete(share.jobId);
    if (this.#shares.size > 0) this.#startThread();
  }

  #fail(share: Share, error: RingstationError): void {
    if (this.#loading === share) this.#loading = undefined;
    share.isStopping = true;
    share.loaded.reject(error);
    share.started.reject(error);
    share.events.ended(error);
  }
}
