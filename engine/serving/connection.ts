import type { MessagePort } from 'node:worker_threads';
import type { PoolThreadWatch } from '../backend/backend.js';
import type { ConsumerPolicy } from '../backend/settings.js';
import { Channel } from '../support/channel.js';
import { steadyMs } from '../support/clock.js';
import { brokerClosed } from '../support/common-errors.js';
import type { RingstationError } from '../support/errors.js';
import { RecentMap } from '../support/recent-map.js';
import { toWire } from '../support/wire-error.js';
import type { Authority } from './authority.js';
import { blameCrash, blameThreadDeath, releaseSuspects } from './dispatch/blame.js';
import { CardPool } from './dispatch/card-pool.js';
import type { DispatchedGroup } from './dispatch/dispatched-group.js';
import type { HeldLease } from './dispatch/held-lease.js';
import { type Holder, type Member, newSeat, type Seat } from './dispatch/holder.js';
import { Watchdog } from './dispatch/watchdog.js';
import type { RingOwner } from './intake.js';
import { LastSource } from './last-source.js';
import type { LeaseTerms } from './lease-terms.js';
import type { ClientCalls, OpeningCalls, StationInfo } from './protocol.js';
import { threadCalls } from './thread-calls.js';

/** An ack for an older overdue message than these is passed over. */
const MAX_LATE_ACKS = 10_000;

/** The serving thread's end of the line to one thread, and what that thread holds. */
export class Connection implements Holder, RingOwner {
  readonly #authority: Authority;
  readonly #lastSource = new LastSource();
  readonly channel: Channel<ClientCalls>;
  readonly cards = new CardPool((slab) => this.channel.tell('cardSlab', slab));
  readonly leases = new Map<number, HeldLease>();
  readonly members = new Map<number, Member>();
  readonly seats = new Set<Seat>();
  readonly largeFrames = new Map<number, Buffer>();
  readonly lateAcks = new RecentMap<string, () => void>(MAX_LATE_ACKS);
  readonly watchdog: Watchdog;
  readonly isPoolThread: boolean;
  /** Its number on ring claims, from the time that it says hello. */
  ownerId: number | undefined;
  ignoresCaps = false;
  hasEnded = false;
  hasExited = false;
  isShared = false;
  startedCount = 0;

  constructor(authority: Authority, port: MessagePort, poolThread: PoolThreadWatch | undefined) {
    this.#authority = authority;
    this.isPoolThread = poolThread !== undefined;
    this.watchdog = new Watchdog(this, {
      onStuck: poolThread?.onStuck,
      isHeldUp: (origin) => authority.holdsUp(this, origin),
      onLongCall: () => authority.crashes.refreshSoon(),
    });
    const storageCalls = authority.storageCalls(this);
    const openingCalls: OpeningCalls = {
      openStation: async (name, settings) => this.#introduce(await storageCalls.openStation(name, settings)),
      findStation: async (name) => this.#introduce(await storageCalls.findStation(name)),
    };
    // A port closes only after its thread has stopped, and after every message sent on it has arrived.
    this.channel = new Channel(
      port,
      { ...threadCalls(authority, this), ...storageCalls, ...openingCalls },
      () => {
        this.hasEnded = true;
        this.#removeMembers();
        if (poolThread) poolThread.onEnded(blameThreadDeath(this, this.watchdog.stuck));
        else blameCrash([...this.leases.values()]);
        this.release();
        authority.forget(this);
        return brokerClosed();
      },
    );
    this.channel.hold();
  }

  hold(lease: HeldLease): void {
    this.leases.set(lease.id, lease);
    this.watchdog.watch();
  }

  grant(member: number, claimId: number, leases: LeaseTerms[]): void {
    for (const { id } of leases) this.leases.get(id)?.deadlines.sent(steadyMs());
    this.#authority.crashes.noteGrant(leases.flatMap(({ id }) => this.leases.get(id) ?? []));
    this.#lastSource.omitFrom(leases);
    this.channel.tell('grant', member, claimId, leases);
  }

  /** Gives up everything that the thread consumes, at no charge. */
  release(): void {
    this.#removeMembers();
    this.watchdog.stop();
    for (const lease of this.leases.values()) lease.close();
    for (const seat of this.seats) this.leave(seat);
  }

  join(group: DispatchedGroup, policy: ConsumerPolicy): void {
    group.adopt(policy);
    const seat = newSeat(group, policy, this, false);
    group.seats.add(seat);
    this.seats.add(seat);
    this.#authority.seats.set(policy.consumerId, seat);
  }

  leave(seat: Seat): void {
    releaseSuspects(seat);
    this.seats.delete(seat);
    seat.group.seats.delete(seat);
    seat.group.station.changed();
    this.#authority.seats.delete(seat.policy.consumerId);
  }

  stored(ticket: number, fromRow: number, toRow: number, sequence: number): void {
    this.channel.tell('stored', ticket, fromRow, toRow, sequence);
  }

  sifted(ticket: number, fromRow: number, sequences: number[], duplicateIn: number[]): void {
    this.channel.tell('sifted', ticket, fromRow, sequences, duplicateIn);
  }

  refused(ticket: number, fromRow: number, toRow: number, error: RingstationError): void {
    this.channel.tell('refused', ticket, fromRow, toRow, toWire(error));
  }

  #removeMembers(): void {
    for (const member of this.members.values()) member.seat.group.dispatcher.remove(member);
    this.members.clear();
  }

  /** The station may have been changed or destroyed since `info` was made. */
  #introduce(info: StationInfo | undefined): number | undefined {
    const station = info && this.#authority.stationWithHandle(info.handle);
    if (!station || station.endedBy?.code === 'STATION_DESTROYED') return undefined;
    this.channel.tell('stationOpened', { ...info, settings: station.settings });
    return info.handle;
  }
}
