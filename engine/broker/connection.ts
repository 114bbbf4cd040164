import type { MessagePort } from 'node:worker_threads';
import type { ClientCalls, ServingCalls } from '../protocol/calls.js';
import type { ConsumerPolicy } from '../protocol/settings.js';
import { Channel } from '../support/channel.js';
import { brokerClosed } from '../support/errors.js';
import type { Group } from './groups/group.js';
import { ClientLeases } from './groups/leases/client-leases.js';
import type { GrantedLease } from './groups/leases/granted-lease.js';
import { Watchdog, type WatchOptions } from './groups/leases/watchdog.js';
import { Member, type Subscriber } from './groups/member.js';
import type { Memberships } from './groups/memberships.js';
import type { RingOwner } from './intake/ring-owners.js';

export interface ConnectionEvents extends WatchOptions {
  /** Called before the leases are sent. */
  granting(leases: GrantedLease[]): void;
  /** The thread has stopped, and every message that it sent has arrived. */
  ended(): void;
}

/** The serving thread's end of one client's connection, and what that client holds. */
export class Connection implements RingOwner {
  readonly #memberships: Memberships;
  readonly #consumerIds = new Set<string>();
  readonly #calls = {};
  readonly channel: Channel<ClientCalls>;
  readonly leases: ClientLeases;
  readonly watchdog: Watchdog;
  readonly subscribers = new Map<number, { group: Group; subscriber: Subscriber }>();
  readonly largeFrames = new Map<number, Buffer>();
  readonly isPoolThread: boolean;
  /** Its number on ring records, from the time that it says hello. */
  ownerId: number | undefined;
  ignoresCaps = false;
  hasEnded = false;

  constructor(port: MessagePort, memberships: Memberships, events: ConnectionEvents) {
    this.#memberships = memberships;
    this.isPoolThread = events.onStuck !== undefined;
    this.channel = new Channel(port, this.#calls, () => {
      this.hasEnded = true;
      this.#unsubscribeAll();
      events.ended();
      return brokerClosed();
    });
    this.leases = new ClientLeases(this.channel, {
      opened: () => this.watchdog.watch(),
      granting: (leases) => events.granting(leases),
    });
    this.watchdog = new Watchdog(this.leases, events);
    this.channel.hold();
  }

  /** Adds to the calls that the client may make. */
  answer(calls: Partial<ServingCalls>): void {
    Object.assign(this.#calls, calls);
  }

  join(group: Group, policy: ConsumerPolicy): void {
    group.adopt(policy);
    const member = new Member(policy, this.channel, group.lanes);
    group.members.add(member);
    this.#memberships.add(group, member);
    this.#consumerIds.add(policy.consumerId);
  }

  leave(consumerId: string): void {
    this.#consumerIds.delete(consumerId);
    this.#memberships.remove(consumerId);
  }

  unsubscribe(id: number): void {
    const found = this.subscribers.get(id);
    this.subscribers.delete(id);
    found?.group.dispatcher.remove(found.subscriber);
  }

  /** Gives up everything that the thread consumes, at no charge. */
  release(): void {
    this.#unsubscribeAll();
    this.watchdog.stop();
    for (const id of this.leases.byId.keys()) this.leases.close(id);
    for (const consumerId of this.#consumerIds) this.leave(consumerId);
  }

  #unsubscribeAll(): void {
    for (const id of this.subscribers.keys()) this.unsubscribe(id);
  }
}
