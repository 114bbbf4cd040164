import { Alarm } from '../../support/alarm.js';
import { steadyMs } from '../../support/clock.js';
import { ignore } from '../../support/deferred.js';
import type { Holder } from './holder.js';
import type { HeldLease } from './held-lease.js';

const SWEEP_MS = 10;
/** How long a pool thread may ignore its event loop, once something on it is overdue. */
const STUCK_GRACE_MS = 1000;

export interface WatchOptions {
  /** Whether the thread's handlers are waiting for room for what they produced from the station `origin`. */
  isHeldUp(origin: number): boolean;
  /** Given for pool threads, which can be replaced. */
  onStuck: (() => void) | undefined;
}

/** Sweeps one thread's leases while it has any: for acks, hoarded messages, deadlines, and signs that it is stuck. */
export class Watchdog {
  readonly #holder: Holder;
  readonly #options: WatchOptions;
  readonly #alarm = new Alarm(() => this.#sweep());
  /** Set while a ping is unanswered. */
  #probe: { sentAtMs: number; hasOverdue: boolean } | undefined;
  #isReplaced = false;

  constructor(holder: Holder, options: WatchOptions) {
    this.#holder = holder;
    this.#options = options;
  }

  watch(): void {
    this.#alarm.ringWithin(SWEEP_MS);
  }

  /** The thread has ended. Unless it left on purpose, whatever it was running is to blame. */
  finish(isCrash: boolean): void {
    this.#alarm.cancel();
    const leases = [...this.#holder.leases.values()];
    const running = isCrash ? this.#running() : [];
    const reason = this.#isReplaced ? 'Its thread was stuck, and was replaced.' : 'Its thread died.';
    for (const { lease, index } of running) {
      lease.fail(index, running.length === 1 ? { kind: 'again', reason, afterMs: 0 } : { kind: 'suspect' });
    }
    for (const lease of leases) lease.close();
  }

  #running(): { lease: HeldLease; index: number }[] {
    return [...this.#holder.leases.values()].flatMap((lease) =>
      lease.runningIndexes().map((index) => ({ lease, index })),
    );
  }

  #sweep(): void {
    const nowMs = steadyMs();
    let isNeglected = false;
    let mayHaveOverdue = false;
    const heldUp = new Map<number, boolean>();
    for (const lease of this.#holder.leases.values()) {
      const { deadlines, member, group } = lease;
      lease.harvest();
      deadlines.see(lease.startedCount, nowMs);
      const { atMostOnce, maxAckTimeMs } = member.seat.policy;
      const stillForMs = nowMs - deadlines.movedAtMs;
      isNeglected ||= stillForMs > maxAckTimeMs && (lease.hasUnstarted || lease.isOnCpu);
      if (lease.hasUnstarted && stillForMs >= SWEEP_MS && !lease.alone) {
        // At most once, a crash would lose what is waiting behind a slow handler.
        if ((atMostOnce && lease.startedCount > 0) || group.dispatcher.isWanted(lease)) lease.revoke();
      }
      const { handle } = group.station;
      if (!heldUp.has(handle)) heldUp.set(handle, this.#options.isHeldUp(handle));
      if (heldUp.get(handle) && !lease.isOnCpu) deadlines.restartAll(lease.startedCount, nowMs);
      mayHaveOverdue ||= deadlines.mayHaveOverdue(nowMs);
    }

    const hasOverdue = mayHaveOverdue && this.#expire(nowMs);
    if (this.#options.onStuck && (hasOverdue || isNeglected || this.#probe))
      this.#checkStuck(hasOverdue, nowMs);
    if (this.#holder.leases.size > 0) this.watch();
  }

  /** Returns whether anything is overdue. */
  #expire(nowMs: number): boolean {
    const running = this.#running();
    const overdue = new Map<HeldLease, number[]>();
    for (const { lease, index } of running) {
      if (lease.deadlines.isOverdue(index, nowMs) && !overdue.get(lease)?.push(index))
        overdue.set(lease, [index]);
    }
    // On a pool thread that runs several, one may be holding up the rest. The thread fails them itself if it can.
    const isBlameClear = !this.#options.onStuck || running.length === 1;
    if (!isBlameClear && this.#probe?.hasOverdue) return overdue.size > 0;
    for (const [lease, indexes] of overdue) {
      this.#holder.channel.tell('overdue', lease.id, indexes);
      if (isBlameClear) for (const index of indexes) lease.fail(index, { kind: 'overdue' });
    }
    return overdue.size > 0;
  }

  #checkStuck(hasOverdue: boolean, nowMs: number): void {
    if (!this.#probe) {
      this.#probe = { sentAtMs: nowMs, hasOverdue };
      this.#holder.channel.ask('ping').then(() => (this.#probe = undefined), ignore);
    }
    this.#probe.hasOverdue ||= hasOverdue;
    const inTime = this.#running().filter(({ lease, index }) => !lease.deadlines.isOverdue(index, nowMs));
    // A long handler call that is within its own deadline is slow, not stuck.
    const isExcused = this.#probe.hasOverdue ? inTime.some(({ lease }) => lease.isOnCpu) : inTime.length > 0;
    if (isExcused) this.#probe.sentAtMs = nowMs;
    if (this.#isReplaced || nowMs - this.#probe.sentAtMs < STUCK_GRACE_MS) return;
    this.#isReplaced = true;
    this.#options.onStuck!();
  }
}
