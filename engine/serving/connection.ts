import type { MessagePort } from 'node:worker_threads';
import type { ConsumerPolicy } from '../backend/settings.js';
import { Channel } from '../support/channel.js';
import { steadyMs } from '../support/clock.js';
import { brokerClosed } from '../support/common-errors.js';
import type { RingstationError } from '../support/errors.js';
import { toWire } from '../support/wire-error.js';
import type { Authority } from './authority.js';
import { CardPool } from './dispatch/card-pool.js';
import type { DispatchedGroup } from './dispatch/dispatched-group.js';
import type { HeldLease } from './dispatch/held-lease.js';
import { type Holder, type Member, newSeat, type Seat } from './dispatch/holder.js';
import { Watchdog } from './dispatch/watchdog.js';
import type { RingOwner } from './intake.js';
import { LastSource } from './last-source.js';
import type { LeaseTerms } from './lease-terms.js';
import type { ClientCalls } from './protocol.js';
import { threadCalls } from './thread-calls.js';

/** The serving thread's end of the line to one thread, and what that thread holds. */
export class Connection implements Holder, RingOwner {
  readonly channel: Channel<ClientCalls>;
  readonly cards = new CardPool((slab) => this.channel.tell('cardSlab', slab));
  readonly leases = new Map<number, HeldLease>();
  readonly members = new Map<number, Member>();
  readonly seats = new Set<Seat>();
  readonly largeFrames = new Map<number, Buffer>();
  readonly isPoolThread: boolean;
  /** Its number on ring claims, from the time that it says hello. */
  ownerId: number | undefined;
  ignoresCaps = false;
  hasEnded = false;
  readonly #authority: Authority;
  readonly #watchdog: Watchdog;
  readonly #lastSource = new LastSource();

  constructor(authority: Authority, port: MessagePort, onStuck: (() => void) | undefined) {
    this.#authority = authority;
    this.isPoolThread = onStuck !== undefined;
    this.#watchdog = new Watchdog(this, { onStuck, isHeldUp: (origin) => authority.holdsUp(this, origin) });
    // A port closes only after its thread has stopped, and after every message sent on it has arrived.
    this.channel = new Channel(
      port,
      { ...threadCalls(authority, this), ...authority.storageCalls(this) },
      () => {
        this.hasEnded = true;
        this.release(true);
        authority.forget(this);
        return brokerClosed();
      },
    );
    this.channel.hold();
  }

  hold(lease: HeldLease): void {
    this.leases.set(lease.id, lease);
    this.#watchdog.watch();
  }

  grant(member: number, claimId: number, leases: LeaseTerms[]): void {
    for (const { id } of leases) this.leases.get(id)?.deadlines.sent(steadyMs());
    this.#lastSource.omitFrom(leases);
    this.channel.tell('grant', member, claimId, leases);
  }

  /** Gives up everything that the thread consumes. */
  release(isCrash: boolean): void {
    for (const member of this.members.values()) member.seat.group.dispatcher.remove(member);
    this.members.clear();
    this.#watchdog.finish(isCrash);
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
}
