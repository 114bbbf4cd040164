import type { SlowCall } from '../../backend/records.js';
import type { Lane } from '../../group/lane.js';
import { forEachRange, type Run, sequenceAt } from '../../group/run.js';
import { steadyMs } from '../../support/clock.js';
import { RangeSet } from '../../support/range-set.js';
import { CURSOR, ON_CPU, STOPPED } from '../card.js';
import type { CarriedSpan, LeaseTerms } from '../lease-terms.js';
import type { HopResult } from '../protocol.js';
import { runsUserCode } from './blame.js';
import type { PooledCard } from './card-pool.js';
import { Deadlines } from './deadlines.js';
import type { DispatchedGroup } from './dispatched-group.js';
import type { LeaseDraft } from './draft-lease.js';
import type { Member } from './holder.js';
import { applyOutcome, type Outcome } from './outcomes.js';

export const SLOW_CALL_MS = 30_000;

let lastId = 0;

/** The serving thread's side of a lease. Each of its messages is resolved exactly once: acked, failed or given back. */
export class HeldLease {
  readonly #resolved: Uint8Array;
  /** Everything before this index is resolved. */
  #firstOpen = 0;
  #firstRetried = Infinity;
  /** How many were started, once no more can be. */
  #finalStarted: number | undefined;
  /** The messages that have missed their deadline, and those that have been reported as slow. */
  #overdue: Set<number> | undefined;
  #slow: Set<number> | undefined;
  /** Only where the lane's sequences are not those of its messages. */
  readonly #carried: CarriedSpan[];
  readonly lane: Lane;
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
  /** Set for messages that a crash has put in doubt. They are leased only when they can start at once. */
  readonly isTraced: boolean;
  /** Set for one message that must run with no other in its process. */
  readonly isAlone: boolean;

  /** Registers a new lease with its group and its holder. */
  static open(member: Member, partition: number, draft: LeaseDraft, serial: boolean): LeaseTerms {
    const lease = new HeldLease(member, partition, draft, serial);
    const { id, card, group } = lease;
    const { run, spans, charged } = draft;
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
      keepsOverdue: lease.#keepsOverdue(),
      lastCharge: Math.max(1, member.seat.policy.maxMsgDeliveries - 1),
      charged,
      stampSource,
    };
  }

  private constructor(
    member: Member,
    partition: number,
    { run, spans, isTraced, isAlone }: LeaseDraft,
    serial: boolean,
  ) {
    this.member = member;
    this.group = member.seat.group;
    this.partition = partition;
    this.run = run;
    this.serial = serial;
    this.isTraced = isTraced;
    this.isAlone = isAlone;
    this.#carried = spans.filter((span) => 'frame' in span);
    this.card = member.holder.cards.take(run.count);
    this.deadlines = new Deadlines(member.maxAckTimeMs);
    this.layoutVersion = this.group.logOf(partition).layoutVersion;
    this.lane = this.group.laneOf(partition);
    this.#resolved = new Uint8Array(run.count);
    if (member.seat.policy.atMostOnce)
      forEachRange(run, 0, run.count, (from, to) => this.lane.progress.spend(from, to));
  }

  get startedCount(): number {
    return this.#finalStarted ?? Atomics.load(this.card.words, CURSOR) & ~STOPPED;
  }

  get unstartedCount(): number {
    return this.#finalStarted === undefined ? this.run.count - this.startedCount : 0;
  }

  get hasUnstarted(): boolean {
    return this.unstartedCount > 0;
  }

  get isOnCpu(): boolean {
    return Atomics.load(this.card.words, ON_CPU) === 1;
  }

  get isSent(): boolean {
    return this.deadlines.movedAtMs !== Infinity;
  }

  /** Whether any of its messages is running, or may yet start. */
  get isAtWork(): boolean {
    return this.hasUnstarted || this.runningIndexes().length > 0;
  }

  /** Of its first message. */
  get crashCount(): number {
    return this.lane.progress.failureOf(this.run.first)?.crashes ?? 0;
  }

  /** The messages that were started, and have been neither acked nor resolved. */
  runningIndexes(): number[] {
    return this.#openIndexes(this.startedCount, this.card.acks);
  }

  /** The same, with those that may yet start. */
  unfinishedIndexes(): number[] {
    return this.#openIndexes(this.run.count, this.card.acks);
  }

  /** The running ones, and those of a hop whose outputs have not come back. */
  unresolvedIndexes(): number[] {
    return this.#openIndexes(this.startedCount, this.#resolved);
  }

  indexesRunningFor(leastMs: number): number[] {
    const nowMs = steadyMs();
    if (this.deadlines.runningForMs(nowMs) < leastMs) return [];
    return this.runningIndexes().filter((index) => this.deadlines.runningForMs(nowMs, index) >= leastMs);
  }

  slowCalls(indexes = this.indexesRunningFor(SLOW_CALL_MS)): SlowCall[] {
    if (!this.member.acksOnReturn) return [];
    return indexes.map((index) => {
      const sequence = sequenceAt(this.run, index);
      const carried = this.#carried.find(({ to }) => to > sequence);
      return {
        partition: this.partition,
        sequence: carried?.places.sequences.at(sequence - carried.to) ?? sequence,
        runningMs: Math.round(this.deadlines.runningForMs(steadyMs(), index)),
      };
    });
  }

  reportSlowCalls(): void {
    const slow = (this.#slow ??= new Set());
    const indexes = this.indexesRunningFor(SLOW_CALL_MS).filter((index) => !slow.has(index));
    for (const index of indexes) slow.add(index);
    for (const call of this.slowCalls(indexes)) this.group.reportSlowCall(call);
  }

  isOverdue(index: number): boolean {
    return this.#overdue?.has(index) ?? false;
  }

  /** Deals with the messages that have just missed their deadline. */
  expire(): void {
    const indexes = this.runningIndexes().filter(
      (index) => !this.isOverdue(index) && this.deadlines.overdueForMs(index) >= 0,
    );
    if (indexes.length === 0) return;
    if (this.serial) this.revoke();
    this.member.holder.channel.tell('overdue', this.id, indexes);
    for (const index of indexes) {
      (this.#overdue ??= new Set()).add(index);
      if (!this.#keepsOverdue()) this.fail(index, { kind: 'overdue' });
    }
  }

  chargedBefore(index: number): number {
    return this.lane.progress.failureOf(sequenceAt(this.run, index))?.deliveries ?? 0;
  }

  /** Takes in what the holder has written on the card. */
  harvest(): void {
    if (Atomics.load(this.card.words, CURSOR) & STOPPED) this.revoke();
    // A hop's ack counts only together with its outputs, which come when the lease closes.
    if (this.group.hop) return;
    const { acks } = this.card;
    this.#resolveWhere(this.startedCount, acks, (from, to) => this.lane.settle(from, to));
    // A synchronous call acks on the card, before its thread has heard of the deadline.
    for (const index of this.#overdue ?? [])
      if (acks[index] === 1) this.member.holder.lateAcks.take(`${this.id}/${index}`)?.();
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

  /** Its messages are gone, and whatever comes of those that are running counts for nothing. */
  discard(): void {
    this.revoke();
    this.#resolveWhere(this.startedCount, undefined, (from, to) => this.lane.settle(from, to));
  }

  fail(index: number, outcome: Outcome): void {
    if (this.serial && outcome.kind !== 'dead') this.revoke();
    // An ack may have come just before the deadline.
    if (this.#resolved[index] === 1 || (this.card.acks[index] === 1 && outcome.kind !== 'suspect')) return;
    this.#resolved[index] = 1;
    if (outcome.kind !== 'dead') this.#firstRetried = Math.min(this.#firstRetried, index);
    this.group.station.changed();
    if (outcome.kind === 'overdue') {
      const settleLate = this.group.settleLate.bind(this.group, this.lane, sequenceAt(this.run, index));
      this.member.holder.lateAcks.set(`${this.id}/${index}`, settleLate);
    }
    applyOutcome(this, index, outcome);
  }

  /** Ends the lease. What is still running goes back uncharged, unless it may be delivered only once. */
  close(result?: HopResult): void {
    this.revoke();
    this.harvest();
    if (result && this.group.hop?.accepts(this.member.seat)) this.#handOver(result);
    const { atMostOnce } = this.member.seat.policy;
    this.#resolveWhere(this.startedCount, undefined, (from, to) =>
      atMostOnce ? this.lane.settle(from, to) : this.#giveBack(from, to),
    );
    this.member.holder.startedCount += runsUserCode(this) ? this.startedCount : 0;
    this.member.holder.leases.delete(this.id);
    this.member.holder.cards.giveBack(this.card);
    this.group.leases.delete(this);
    if (this.group.hop) this.group.station.changed();
  }

  #keepsOverdue(): boolean {
    return this.group.ordering !== false || this.group.hop !== undefined;
  }

  #openIndexes(end: number, marks: Uint8Array): number[] {
    const open: number[] = [];
    for (let index = this.#firstOpen; index < end; index++)
      if (this.#resolved[index] === 0 && marks[index] === 0) open.push(index);
    return open;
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
    this.group.countMissed(this.lane.giveBack(from, to));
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
