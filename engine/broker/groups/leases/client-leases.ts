import type { ClientCalls, HopResult } from '../../../protocol/calls.js';
import { GrantCodec } from '../../../protocol/grant-codec.js';
import type { Claim } from '../../../protocol/leases.js';
import type { Channel } from '../../../support/channel.js';
import type { RingstationError } from '../../../support/errors.js';
import { RecentMap } from '../../../support/recent-map.js';
import { steadyMs } from '../../../support/time.js';
import type { Subscriber } from '../member.js';
import { CardPool } from './card-pool.js';
import { GrantedLease, type LateAcks, type LeaseScope } from './granted-lease.js';
import type { LeasePlan } from './lease-plan.js';

/** An ack for an older overdue message than these is passed over. */
const MAX_LATE_ACKS = 10_000;

/** The leases that one client thread holds. */
export class ClientLeases {
  readonly #cards = new CardPool((slab) => this.channel.tell('cardSlab', slab));
  readonly #codec = new GrantCodec();
  readonly #events: { opened(): void; granting(leases: GrantedLease[]): void };
  readonly channel: Channel<ClientCalls>;
  readonly byId = new Map<number, GrantedLease>();
  readonly lateAcks: LateAcks = new RecentMap(MAX_LATE_ACKS);
  /** How many messages the thread has started in user code, in the leases that are closed. */
  startedCount = 0;
  /** Whether the thread has ended by itself, as opposed to being killed. */
  hasExited = false;
  /** Whether it has the code of more than one consumer or function chain. */
  isShared = false;

  constructor(
    channel: Channel<ClientCalls>,
    events: { opened(): void; granting(leases: GrantedLease[]): void },
  ) {
    this.channel = channel;
    this.#events = events;
  }

  get all(): GrantedLease[] {
    return [...this.byId.values()];
  }

  open(scope: LeaseScope, subscriber: Subscriber, plan: LeasePlan, serial: boolean): GrantedLease {
    const lease = new GrantedLease(
      scope,
      subscriber,
      plan,
      serial,
      this.#cards.take(plan.run.count),
      this.lateAcks,
    );
    this.byId.set(lease.id, lease);
    this.#events.opened();
    return lease;
  }

  grant(subscriber: Subscriber, claim: Claim, leases: GrantedLease[]): void {
    const open = leases.filter(({ id }) => this.byId.has(id));
    const terms = leases.map((lease) => this.#codec.pack(lease.terms));
    for (const { deadlines } of open) deadlines.movedAtMs = steadyMs();
    this.#events.granting(open);

    this.channel.tell('grant', subscriber.id, claim.id, terms);
  }

  close(id: number, result?: HopResult): void {
    const lease = this.byId.get(id);
    if (!lease) return;
    lease.close(result);
    if (lease.runsUserCode) this.startedCount += lease.startedCount;
    this.byId.delete(id);
    this.#cards.giveBack(lease.card);
  }

  closeUnreadable(id: number, reason: RingstationError): void {
    const lease = this.byId.get(id);
    this.close(id);
    // If a segment has been compressed or deleted meanwhile, the subscriber's next claim gets the new places.
    if (lease && lease.lane.source.layoutVersion === lease.layoutVersion)
      lease.scope.metUnreadable(lease.subscriber, reason);
  }
}
