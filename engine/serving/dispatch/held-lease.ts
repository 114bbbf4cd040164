import type { Setback } from '../../backend/receiving.js';
import type { Lane } from '../../group/lane.js';
import { retryDelayMs } from '../../group/retry.js';
import { forEachRange, type Run, sequenceAt } from '../../group/run.js';
import { RangeSet } from '../../support/range-set.js';
import { CURSOR, ON_CPU, STOPPED } from '../card.js';
import type { LeaseTerms } from '../lease-terms.js';
import type { HopResult } from '../protocol.js';
import type { PooledCard } from './card-pool.js';
import { Deadlines } from './deadlines.js';
import type { DispatchedGroup } from './dispatched-group.js';
import type { LeaseDraft } from './draft-lease.js';
import type { Member } from './holder.js';

/** The serving thread adds one outcome to the holder's: the thread died while this and other messages ran. */
export type Outcome = Setback | { kind: 'suspect' };

const BLOCKED_RETRY_MS = 100;

let lastId = 0;

/** The serving thread's side of a lease. Each of its messages is resolved exactly once: acked, failed or given back. */
export class HeldLease {
  readonly #lane: Lane;
  readonly #resolved: Uint8Array;
  /** Everything before this index is resolved. */
  #firstOpen = 0;
  #firstRetried = Infinity;
  /** How many were started, once no more can be. */
  #finalStarted: number | undefined;
  readonly id = ++lastId;
  readonly member: Member;
  readonly group: DispatchedGroup;
  readonly partition: number;
  readonly run: Run;
  readonly card: PooledCard;
  readonly serial: boolean;
  readonly deadlines: Deadlines;
  /** The log's layout when the spans were chosen. */
  readonly layoutVersion: number;
  /** Set for a suspect, which waits for its thread to be free and so may not be taken for hoarded. */
  readonly alone: boolean;

  /** Registers a new lease with its group and its holder. */
  static open(member: Member, partition: number, draft: LeaseDraft, serial: boolean): LeaseTerms {
    const lease = new HeldLease(member, partition, draft, serial);
    const { id, card, group } = lease;
    const { run, spans, alone, charged } = draft;
    group.leases.add(lease);
    member.holder.hold(lease);
    const { first, count, sequences } = run;
    const stampSource = group.hop?.stampSource(partition);
    return {
      id,
      partition,
      first,
      count,
      sequences,
      spans,
      cardSlab: card.slab,
      cardOffset: card.offset,
      serial,
      alone,
      charged,
      stampSource,
    };
  }

  private constructor(member: Member, partition: number, { run, alone }: LeaseDraft, serial: boolean) {
    this.member = member;
    this.group = member.seat.group;
    this.partition = partition;
    this.run = run;
    this.serial = serial;
    this.alone = alone;
    this.card = member.holder.cards.take(run.count);
    this.deadlines = new Deadlines(member.seat.policy.maxAckTimeMs);
    this.layoutVersion = this.group.logOf(partition).layoutVersion;
    this.#lane = this.group.laneOf(partition);
    this.#resolved = new Uint8Array(run.count);
    if (member.seat.policy.atMostOnce)
      forEachRange(run, 0, run.count, (from, to) => this.#lane.progress.spend(from, to));
  }

  get startedCount(): number {
    return this.#finalStarted ?? Atomics.load(this.card.words, CURSOR) & ~STOPPED;
  }

  get hasUnstarted(): boolean {
    return this.#finalStarted === undefined && this.startedCount < this.run.count;
  }

  get isOnCpu(): boolean {
    return Atomics.load(this.card.words, ON_CPU) === 1;
  }

  /** The messages that were started and are not resolved. */
  runningIndexes(): number[] {
    const running: number[] = [];
    for (let index = this.#firstOpen, { startedCount } = this; index < startedCount; index++) {
      if (this.#resolved[index] === 0 && this.card.acks[index] === 0) running.push(index);
    }
    return running;
  }

  chargedBefore(index: number): number {
    return this.#lane.progress.failureOf(sequenceAt(this.run, index))?.deliveries ?? 0;
  }

  /** Takes in what the holder has written on the card. */
  harvest(): void {
    if (Atomics.load(this.card.words, CURSOR) & STOPPED) this.revoke();
    // A hop's ack counts only together with its outputs, which come when the lease closes.
    if (this.group.hop) return;
    const { acks } = this.card;
    this.#resolveWhere(this.startedCount, acks, (from, to) => this.#lane.settle(from, to));
  }

  /** Takes back the messages that have not been started. */
  revoke(): void {
    if (this.#finalStarted !== undefined) return;
    // Orders this against the holder's starts: each came before and is counted, or comes after and fails.
    this.#finalStarted = Atomics.or(this.card.words, CURSOR, STOPPED) & ~STOPPED;
    if (this.#finalStarted === this.run.count) return;
    this.#resolved.fill(1, this.#finalStarted);
    forEachRange(this.run, this.#finalStarted, this.run.count, (from, to) => this.#giveBack(from, to));
    this.group.station.changed();
  }

  fail(index: number, outcome: Outcome): void {
    if (this.serial && outcome.kind !== 'dead') this.revoke();
    // An ack may have come just before the deadline.
    if (this.#resolved[index] === 1 || this.card.acks[index] === 1) return;
    this.#resolved[index] = 1;
    if (outcome.kind !== 'dead') this.#firstRetried = Math.min(this.#firstRetried, index);
    this.group.station.changed();
    const { retry, maxMsgDeliveries, maxAckTimeMs, atMostOnce } = this.member.seat.policy;
    const sequence = sequenceAt(this.run, index);
    const charged = this.chargedBefore(index);
    const postpone = (deliveries: number, delayMs: number, suspect = this.alone): void =>
      this.group.countMissed(this.#lane.postpone(sequence, deliveries, delayMs, suspect));
    const bury = (reason: string): void =>
      this.group.bury(
        this.member.seat,
        this.#lane,
        this.partition,
        sequence,
        charged + 1,
        outcome.kind === 'dead' ? outcome : { reason },
      );

    if (outcome.kind === 'blocked' || outcome.kind === 'suspect') {
      const isSuspect = outcome.kind === 'suspect';
      if (atMostOnce) bury(isSuspect ? 'Its thread died.' : 'What its handler produced could not be stored.');
      else if (isSuspect) postpone(charged, 0, true);
      else if (this.group.hop) {
        // Nothing after it could be stored, so the whole hop waits.
        postpone(charged, 0);
        this.group.hop.sequencer.stall();
      } else postpone(charged, Math.max(retryDelayMs(retry, charged + 1), BLOCKED_RETRY_MS));
    } else if (outcome.kind === 'overdue') {
      if (atMostOnce) this.#lane.settle(sequence, sequence + 1);
      else if (charged + 1 >= maxMsgDeliveries) bury(`Not acked within maxAckTimeMs (${maxAckTimeMs}).`);
      else postpone(charged + 1, 0);
    } else if (outcome.kind === 'dead' || atMostOnce || charged + 1 >= maxMsgDeliveries) bury(outcome.reason);
    else postpone(charged + 1, outcome.kind === 'again' ? outcome.afterMs : retryDelayMs(retry, charged + 1));
  }

  /** Ends the lease. What is still running goes back uncharged, unless it may be delivered only once. */
  close(result?: HopResult): void {
    this.revoke();
    this.harvest();
    if (result && this.group.hop?.accepts(this.member.seat)) this.#handOver(result);
    const { atMostOnce } = this.member.seat.policy;
    this.#resolveWhere(this.startedCount, undefined, (from, to) =>
      atMostOnce ? this.#lane.settle(from, to) : this.#giveBack(from, to),
    );
    this.member.holder.leases.delete(this.id);
    this.member.holder.cards.giveBack(this.card);
    this.group.leases.delete(this);
    if (this.group.hop) this.group.station.changed();
  }

  #handOver(result: HopResult): void {
    const { acks } = this.card;
    // A message that missed its deadline, and then finished after all, has outputs in here and is also due again.
    if (acks.subarray(this.#firstRetried, this.run.count).includes(1)) return;
    const acked = new RangeSet();
    this.#resolveWhere(this.startedCount, acks, (from, to) => acked.add(from, to));
    this.group.hop!.receive(this.member.seat, this.partition, acked, result);
  }

  #giveBack(from: number, to: number): void {
    this.group.countMissed(this.#lane.giveBack(from, to));
  }

  /** Resolves the open messages before `end` that have a mark, or all of them. */
  #resolveWhere(
    end: number,
    marks: Uint8Array | undefined,
    resolve: (from: number, to: number) => void,
  ): void {
    const resolved = this.#resolved;
    for (let index = this.#firstOpen; index < end; index++) {
      const first = index;
      if (resolved[index] === 1 || marks?.[index] === 0) continue;
      index = indexIn(resolved, 1, first, marks ? indexIn(marks, 0, first, end) : end);
      resolved.fill(1, first, index);
      forEachRange(this.run, first, index, resolve);
      this.group.station.changed();
    }
    this.#firstOpen = indexIn(resolved, 0, this.#firstOpen, end);
  }
}

function indexIn(bytes: Uint8Array, value: number, from: number, end: number): number {
  while (from < end && bytes[from] !== value) from++;
  return from;
}
