import { Alarm, within } from '../support/alarm.js';
import { backoffMs } from '../support/backoff.js';
import { steadyMs } from '../support/clock.js';
import { Deferred, ignore } from '../support/deferred.js';
import { asRingstationError, type RingstationError } from '../support/errors.js';
import { fromWire, toWire } from '../support/wire-error.js';
import { DeathInquiry } from './death-inquiry.js';
import { type PoolThread, THREAD_GONE } from './pool-thread.js';
import type { HostCalls } from './protocol.js';
import type { Share } from './share.js';

export interface SlotOwner {
  startThread(calls: HostCalls): PoolThread;
  /** Resolves once the suspects of the share's consumer have run. */
  quarantine(share: Share): Promise<void>;
  reportFault(consumerId: string, error: string | undefined): void;
  warn(message: string): void;
}

/** A `setup` that takes longer no longer holds up the thread's other modules. */
const LOAD_PATIENCE_MS = 1000;
/** How long a successor waits to hear of the suspects. A stuck thread may be in a native call, and end much later. */
const DEATH_PATIENCE_MS = { terminated: 250, died: 5000 };

/** A place in the pool. It has a thread while it has shares, and gives them a new one if that dies. */
export class Slot {
  readonly #owner: SlotOwner;
  readonly #shares = new Map<number, Share>();
  readonly #inquiry = new DeathInquiry({
    warn: (message) => this.#owner.warn(message),
    tryLater: (share, error) => this.#tryLater(share, error),
    fail: (share, error) => this.#fail(share, error),
    suspend: (share, absence) => this.#suspend(share, absence),
  });
  #thread: PoolThread | undefined;
  #lastEnded: Promise<unknown> = Promise.resolve();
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
    this.#admit(share);
  }

  async stop(share: Share): Promise<void> {
    share.isStopping = true;
    if (share.quarantines.size > 0) await Promise.all(Array.from(share.quarantines, (each) => each.stop()));
    const thread = this.#thread;
    if (this.#loading === share) await this.#loads;
    share.loaded.resolve();
    await thread?.channel.ask('stop', share.jobId).catch(ignore);
    share.started.resolve();
    this.#remove(share);
  }

  abandon(share: Share, reason: RingstationError): void {
    for (const quarantine of share.quarantines) quarantine.abandon(reason);
    this.#thread?.channel.tell('abandon', share.jobId, toWire(reason));
  }

  #isWanted(share: Share): boolean {
    return this.#shares.has(share.jobId) && !share.isStopping;
  }

  #admit(share: Share): void {
    if (this.#thread) this.#run(this.#thread, [share]);
    else this.#startThread();
  }

  /** Keeps the share off the thread until `absence` is over. */
  #suspend(share: Share, absence: Promise<unknown>): void {
    const over: Promise<unknown> = Promise.allSettled([share.absence, absence]).then(() => {
      if (share.absence !== over) return;
      share.absence = undefined;
      if (this.#isWanted(share)) this.#admit(share);
    });
    share.absence = over;
  }

  #tryLater(share: Share, error: RingstationError): void {
    if (this.#loading === share) this.#loading = undefined;
    this.#owner.reportFault(share.job.consumerId, error.message);
    share.events.failed(error);
    const due = new Deferred();
    new Alarm(due.resolve, { keepsAlive: false }).ringWithin(backoffMs(++share.failures));
    this.#suspend(share, due.promise);
    this.#inquiry.left(share);
    if (this.#present().length > 0) return;
    // Node remembers the imports that have failed on a thread, so the next try gets a new one if it can.
    this.#thread?.terminate();
    this.#thread = undefined;
  }

  #present(): Share[] {
    return [...this.#shares.values()].filter(({ absence }) => !absence);
  }

  #remove(share: Share): void {
    this.#shares.delete(share.jobId);
    this.#inquiry.left(share);
    if (this.#loading === share) this.#loading = undefined;
    if (this.#shares.size > 0) return;
    // A thread without a task no longer keeps the process alive.
    this.#thread?.channel.tell('finish');
    this.#thread = undefined;
    this.#inquiry.reset();
  }

  #startThread(): void {
    let thread: PoolThread;
    try {
      thread = this.#owner.startThread({
        failed: (jobId, error, names) => this.#shares.get(jobId)?.events.failed(fromWire(error), names),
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
    this.#run(thread, this.#present());
  }

  /** Modules load one at a time, so that a death meanwhile has one cause, and all before any starts. */
  #run({ channel }: PoolThread, shares: Share[]): void {
    const failShare = (share: Share) => (thrown: unknown) => {
      if (thrown === THREAD_GONE) return;
      const error = asRingstationError(thrown);
      if (share.hasRun && error.code === 'HANDLER_LOAD_FAILED') this.#tryLater(share, error);
      else this.#fail(share, error);
    };
    const loads = new Map<Share, Promise<void>>();
    const isWanted = (share: Share): boolean => this.#isWanted(share);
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
        .then(() => {
          if (share.failures > 0) this.#owner.reportFault(share.job.consumerId, undefined);
          share.hasRun = true;
          share.runningSinceMs = steadyMs();
          share.started.resolve();
          this.#inquiry.started(share);
        }, failShare(share));
    }
  }

  #replace(dead: PoolThread, death: string): void {
    const loading = this.#loading;
    this.#thread = this.#loading = undefined;
    const present = this.#present();
    this.#inquiry.died(dead, death, present, loading);
    for (const share of this.#shares.values()) if (share.isStopping) this.#shares.delete(share.jobId);
    this.#readmit(present, dead);
  }

  /** Brings a dead thread's shares back, each once its suspects have run. */
  #readmit(present: Share[], dead: PoolThread): void {
    const heard = within(DEATH_PATIENCE_MS[dead.wasTerminated ? 'terminated' : 'died'], dead.suspects);
    let turn: Promise<unknown> = dead.suspects;
    for (const share of present) {
      if (share.job.isQuarantine) {
        this.#suspend(share, heard);
        continue;
      }
      // Each quarantine takes a thread, so they start one after another.
      const before = turn;
      const cleared = dead.suspects.then(async (consumerIds) => {
        if (!consumerIds.includes(share.job.consumerId)) return;
        await before;
        await this.#owner.quarantine(share);
      });
      turn = before.then(() => within(LOAD_PATIENCE_MS, cleared.catch(ignore)));
      this.#suspend(
        share,
        heard.then((hasEnded) => (hasEnded ? cleared : undefined)),
      );
    }
  }

  #fail(share: Share, error: RingstationError): void {
    if (this.#loading === share) this.#loading = undefined;
    share.isStopping = true;
    share.loaded.reject(error);
    share.started.reject(error);
    share.events.ended(error);
  }
}
