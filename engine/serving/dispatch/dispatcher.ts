import { CRASH_REASON, isSpentByCrashes } from '../../group/crashes.js';
import { runOfSequences } from '../../group/run.js';
import { Alarm } from '../../support/alarm.js';
import { steadyMs } from '../../support/clock.js';
import { sumOf } from '../../support/collections.js';
import { asRingstationError, mayPass, RingstationError } from '../../support/errors.js';
import { messageOf } from '../../support/thrown.js';
import { toWire } from '../../support/wire-error.js';
import type { LeaseTerms } from '../lease-terms.js';
import { RESENT } from '../protocol.js';
import { MAX_LEASE_MESSAGES } from './card-pool.js';
import type { DispatchedGroup } from './dispatched-group.js';
import { draftLease } from './draft-lease.js';
import { HeldLease } from './held-lease.js';
import type { Member, PendingClaim, Seat } from './holder.js';

const GRANT_BYTES = 1024 * 1024;
/** Within the room that stations in a cycle get above their caps, so that a whole lease always fits somewhere. */
const MAX_HOP_LEASE_MESSAGES = 8192;
const SAVE_RETRY_MS = 1000;
const READ_RETRY_MS = 100;

const byTurn = (a: Member, b: Member): number =>
  a.seat.servedAtMs - b.seat.servedAtMs || a.holder.leases.size - b.holder.leases.size;

/** Answers the claims of a group's members. */
export class Dispatcher {
  readonly members = new Set<Member>();
  readonly #group: DispatchedGroup;
  readonly #claims = new Map<Member, PendingClaim>();
  readonly #alarm = new Alarm(() => this.#group.station.changed());
  #rotation = 0;
  /** The last failure to read that may pass. */
  #readFault: { message: string; retryAtMs: number } | undefined;

  constructor(group: DispatchedGroup) {
    this.#group = group;
  }

  /** Why messages cannot be read at the moment. */
  get error(): string | undefined {
    const fault = this.#readFault;
    return fault && steadyMs() < fault.retryAtMs + 5 * READ_RETRY_MS ? fault.message : undefined;
  }

  claim(member: Member, claim: PendingClaim): void {
    if (!this.members.has(member)) return;
    claim.shortSinceMs = this.#claims.get(member)?.shortSinceMs;
    this.#claims.set(member, claim);
    this.#group.station.changed();
  }

  /** How many messages of the partition the members are asking for. */
  demandFor(partition: number): number {
    return sumOf(this.#claims, ([{ seat }, { max }]) =>
      !seat.paused && this.#group.partitionsOf(seat).includes(partition) ? max : 0,
    );
  }

  /** Whether the unstarted rest of a lease would be of use to someone, if it were taken back. */
  isWanted({ member, partition, serial }: HeldLease): boolean {
    for (const [claimant, { need }] of this.#claims) {
      if (need === 0 || claimant.seat.paused || !this.#group.partitionsOf(claimant.seat).includes(partition))
        continue;
      if (claimant !== member || (serial && this.#group.ordering !== 'partition')) return true;
    }
    return false;
  }

  remove(member: Member): void {
    this.members.delete(member);
    this.#claims.delete(member);
    for (const lease of this.#group.leases) if (lease.member === member) lease.revoke();
    this.#group.station.changed();
  }

  end(member: Member, reason: RingstationError): void {
    if (this.members.has(member)) member.holder.channel.tell('memberEnded', member.id, toWire(reason));
    this.remove(member);
  }

  /** A fault that may pass is waited out. At damage the member ends, once it has started the messages in front of it. */
  metUnreadable(member: Member, reason: RingstationError): void {
    if (mayPass(reason)) {
      const message = `Messages cannot be read at the moment: ${reason.message}`;
      this.#readFault = { message, retryAtMs: steadyMs() + READ_RETRY_MS };
      this.#alarm.ringWithin(READ_RETRY_MS);
      this.#group.station.warn('read', message);
    } else if (this.#holdsUnstarted(member)) member.isAtDamage = true;
    else this.end(member, reason);
  }

  stop(): void {
    this.#alarm.cancel();
  }

  dispatch(): void {
    if (this.#claims.size === 0) return;
    const nowMs = steadyMs();
    for (const lane of this.#group.lanes) lane.wake(nowMs);
    for (const member of this.#claimantsInTurn()) {
      const claim = this.#claims.get(member)!;
      const terms: LeaseTerms[] = [];
      try {
        if (this.#mayLease(member, nowMs)) {
          if (member.isQuarantine) this.#draftSuspect(member, terms);
          else this.#draft(member, claim, this.#allowance(member, claim, nowMs), terms);
        }
      } catch (error) {
        // What was drafted goes out first, and the next claim meets the fault again.
        if (terms.length === 0) this.metUnreadable(member, asRingstationError(error));
        else this.#group.station.warn('read', messageOf(error));
      }
      if (this.members.has(member) && (terms.length > 0 || claim.immediate))
        this.#grant(member, claim, terms, nowMs);
    }
    if (this.#claims.size > 0) for (const lane of this.#group.lanes) this.#alarm.ringBy(lane.nextDueMs);
  }

  /**
   * Consumers take turns. Of a consumer's threads the least busy goes first, and among equals the one that claimed
   * last: its caches and compiled code are warm, and the others may go on sleeping.
   */
  #claimantsInTurn(): Member[] {
    return [...this.#claims.keys()].reverse().sort(byTurn);
  }

  #holdsUnstarted(member: Member): boolean {
    return [...this.#group.leases].some((lease) => lease.member === member && lease.hasUnstarted);
  }

  #mayLease(member: Member, nowMs: number): boolean {
    const { hop, station } = this.#group;
    const retryAtMs = this.#readFault?.retryAtMs ?? 0;
    if (nowMs < retryAtMs) this.#alarm.ringBy(retryAtMs);
    if (nowMs < retryAtMs || member.seat.paused || hop?.sequencer.isStalled) return false;
    if (station.services.isolation.isActive && !hop?.isSink) return false;
    return !(member.isAtDamage && this.#holdsUnstarted(member));
  }

  /** How many messages the claim may get now. */
  #allowance({ seat, unit }: Member, claim: PendingClaim, nowMs: number): number {
    const { pullIntervalMs, batchSize, batchMaxTimeToWaitMs } = seat.policy;
    let max = claim.max;
    if (pullIntervalMs > 0) {
      if (nowMs >= seat.pull.endsAtMs) seat.pull.left = batchSize;
      if (seat.pull.left === 0) this.#alarm.ringBy(seat.pull.endsAtMs);
      max = Math.min(max, seat.pull.left);
    }
    if (this.#group.hop?.isGathering && this.#readyCount(seat, max) < Math.min(max, MAX_HOP_LEASE_MESSAGES))
      return 0;
    if (unit === 1 || max === 0) return max;

    const available = Math.min(this.#readyCount(seat, max), max);
    if (available >= unit) return available - (available % unit);
    claim.shortSinceMs = available > 0 ? (claim.shortSinceMs ?? nowMs) : undefined;
    const dueMs = (claim.shortSinceMs ?? Infinity) + batchMaxTimeToWaitMs;
    if (dueMs <= nowMs || available === max) return available;
    this.#alarm.ringBy(dueMs);
    return 0;
  }

  #readyCount(seat: Seat, max: number): number {
    const group = this.#group;
    return sumOf(group.partitionsOf(seat), (partition) =>
      group.laneOf(partition).readyCount(group.logOf(partition).confirmedEnd, max),
    );
  }

  #draft(member: Member, claim: PendingClaim, max: number, terms: LeaseTerms[]): void {
    if (max === 0) return;
    const group = this.#group;
    const { seat, unit } = member;
    const partitions = group.partitionsOf(seat);
    const { hop } = group;
    const serial =
      hop !== undefined || group.ordering === 'partition' || (group.ordering === 'key' && claim.serial);
    const isSized = claim.maxBytes !== Infinity;
    const least = claim.immediate && !isSized ? claim.need : unit;
    const maxBytes = isSized ? claim.maxBytes : GRANT_BYTES;
    const room = hop?.isSaturated ? 0 : seat.policy.maxPending - group.pendingCount;
    // A hop's lease is worked through in order, so each call that can run at once needs its own.
    const leasesPerLane = hop && !claim.serial ? Math.max(1, claim.need) : 1;
    const leaseMax = Math.min(
      Math.ceil(max / leasesPerLane),
      hop ? MAX_HOP_LEASE_MESSAGES : MAX_LEASE_MESSAGES,
    );
    // Anything leased may fail and become pending, but a member is never refused what it could start now.
    let maxFresh = room > 0 ? Math.max(room - sumOf(group.lanes, (lane) => lane.leasedCount), claim.need) : 0;
    let granted = 0;
    let sizeBytes = 0;
    const keep = (fitting: number): number =>
      Math.max(least, granted + fitting - ((granted + fitting) % unit), granted + 1) - granted;

    this.#rotation++;
    for (let turn = 0; turn < partitions.length * leasesPerLane && granted < max; turn++) {
      const partition = partitions[(this.#rotation + turn) % partitions.length]!;
      const lane = group.laneOf(partition);
      const log = group.logOf(partition);
      if (lane.progress.floor >= log.confirmedEnd || group.awaitsFormerLane(partition)) continue;
      // A hop stores resent letters as they come, so they keep their order only one lease at a time.
      if (hop && partition === RESENT && lane.leasedCount > 0) continue;
      const pendingBefore = lane.pendingCount;
      const limits = {
        max: Math.min(max - granted, leaseMax),
        maxFresh,
        end: log.confirmedEnd,
        serial,
        consecutive: hop !== undefined,
      };
      const draft = draftLease(lane, log, lane.take(limits), {
        maxBytes: Math.max(1, maxBytes - sizeBytes),
        keep,
        need: Math.max(0, claim.need - granted),
        maxMsgDeliveries: seat.policy.maxMsgDeliveries,
      });
      maxFresh = Math.max(
        0,
        maxFresh - (draft?.run.count ?? 0) - Math.max(0, lane.pendingCount - pendingBefore),
      );
      if (!draft || (draft.isAlone && !this.#mayRunAlone(seat, partition, draft.run.first, granted)))
        continue;
      terms.push(HeldLease.open(member, partition, draft, serial));
      granted += draft.run.count;
      sizeBytes += draft.sizeBytes;
      if (draft.isAlone || (sizeBytes >= maxBytes && granted >= least && granted % unit === 0)) break;
    }
  }

  /** If not, the message has become a dead letter, or has gone back to wait for a grant of its own. */
  #mayRunAlone(seat: Seat, partition: number, sequence: number, granted: number): boolean {
    const lane = this.#group.laneOf(partition);
    const { maxMsgDeliveries } = seat.policy;
    if (isSpentByCrashes(lane.progress.failureOf(sequence)!, maxMsgDeliveries)) {
      this.#group.bury(seat, lane, partition, sequence, maxMsgDeliveries, { reason: CRASH_REASON });
      this.#group.station.changed();
    } else if (granted > 0) lane.giveBack(sequence, sequence + 1);
    else return true;
    return false;
  }

  #draftSuspect(member: Member, terms: LeaseTerms[]): void {
    const group = this.#group;
    if ([...member.holder.leases.values()].some((lease) => lease.isAtWork)) return;
    for (let suspect; (suspect = member.seat.suspects.shift());) {
      const { lane, partition, sequence } = suspect;
      // A seek, or retention, may have taken it away.
      if (lane !== group.laneOf(partition) || lane.progress.settled.has(sequence)) {
        group.countMissed(lane.giveBack(sequence, sequence + 1));
        continue;
      }
      const limits = { maxBytes: Infinity, keep: () => 1, need: 1, maxMsgDeliveries: Infinity };
      const draft = draftLease(lane, group.logOf(partition), runOfSequences([sequence]), limits)!;
      return void terms.push(HeldLease.open(member, partition, draft, true));
    }
    this.end(member, new RingstationError('CLOSED', 'The quarantine has no more suspects.'));
  }

  #grant(member: Member, claim: PendingClaim, terms: LeaseTerms[], nowMs: number): void {
    const { seat, holder } = member;
    this.#claims.delete(member);
    if (terms.length > 0) seat.servedAtMs = nowMs;
    if (seat.policy.pullIntervalMs > 0 && terms.length > 0) {
      if (nowMs >= seat.pull.endsAtMs) seat.pull.endsAtMs = nowMs + seat.policy.pullIntervalMs;
      seat.pull.left -= sumOf(terms, ({ count }) => count);
    }
    const leases = terms.map(({ id }) => holder.leases.get(id)!);
    const grant = (): void => holder.grant(member.id, claim.id, terms);
    const send = (): void => {
      const traced = leases.filter(({ isTraced }) => isTraced);
      const noted = traced.length > 0 ? this.#group.traceAhead?.(traced) : undefined;
      if (noted) void noted.then(grant);
      else grant();
    };
    const [first] = leases;
    if (first && seat.policy.atMostOnce) this.#afterSaving(send);
    else if (first?.isAlone) this.#group.station.services.isolation.begin(first, send);
    else send();
  }

  #afterSaving(send: () => void): void {
    const { station } = this.#group;
    station.shelf.save().then(send, () => {
      if (!station.endedBy) setTimeout(() => this.#afterSaving(send), SAVE_RETRY_MS);
    });
  }
}
