import type { Claim, SubscriptionTerms } from '../../backend/receiving.js';
import type { ConsumerPolicy } from '../../backend/settings.js';
import type { Lane } from '../../group/lane.js';
import type { Channel } from '../../support/channel.js';
import type { RecentMap } from '../../support/recent-map.js';
import type { Sender } from '../intake.js';
import type { LeaseTerms } from '../lease-terms.js';
import type { ClientCalls } from '../protocol.js';
import type { CardPool } from './card-pool.js';
import type { DispatchedGroup } from './dispatched-group.js';
import type { HeldLease } from './held-lease.js';

/** A thread that messages are leased to. */
export interface Holder extends Sender {
  readonly channel: Channel<ClientCalls>;
  readonly cards: CardPool;
  readonly leases: Map<number, HeldLease>;
  /** What to do if an overdue message is acked after all, by `<lease>/<index>`. */
  readonly lateAcks: RecentMap<string, () => void>;
  /** Whether it has ended by itself, as opposed to being killed. */
  readonly hasExited: boolean;
  /** Whether it has the code of more than one consumer or function chain. */
  readonly isShared: boolean;
  /** How many messages it has started, in the leases that are closed. */
  startedCount: number;
  /** Registers a lease, and has its deadlines watched. */
  hold(lease: HeldLease): void;
  /** Takes over the terms, and sends them. */
  grant(member: number, claimId: number, leases: LeaseTerms[]): void;
}

/** One consumer's place in a group, whichever threads it runs on. */
export interface Seat {
  readonly group: DispatchedGroup;
  readonly policy: ConsumerPolicy;
  /** The thread that made the consumer, and hears its events. */
  readonly home: Holder;
  paused: boolean;
  running: boolean;
  isStopped: boolean;
  /** Why the pool cannot run it at the moment. */
  error: string | undefined;
  /** Messages that may have ended a pool thread. They stay leased until they have run in quarantine. */
  readonly suspects: Suspect[];
  /** When it was last granted a message, on the steady clock. */
  servedAtMs: number;
  /** For `pullIntervalMs`: how many messages are left in the interval, and when it ends. */
  pull: { left: number; endsAtMs: number };
}

export interface Suspect {
  lane: Lane;
  partition: number;
  sequence: number;
}

export function newSeat(
  group: DispatchedGroup,
  policy: ConsumerPolicy,
  home: Holder,
  running: boolean,
): Seat {
  return {
    group,
    policy,
    home,
    paused: false,
    running,
    isStopped: false,
    error: undefined,
    suspects: [],
    servedAtMs: 0,
    pull: { left: 0, endsAtMs: 0 },
  };
}

export interface PendingClaim extends Claim {
  readonly id: number;
  /** When the claim first found less than a unit waiting. */
  shortSinceMs: number | undefined;
}

/** A consumer's presence on one thread. */
export interface Member extends Omit<SubscriptionTerms, 'consumerId'> {
  readonly id: number;
  readonly holder: Holder;
  readonly seat: Seat;
  readonly maxAckTimeMs: number;
  /** It could not read a lease that it had claimed ahead, and first gets to start what it holds. */
  isAtDamage?: boolean;
  /** Its consumer has been stopped since it subscribed. No quarantine follows its thread's death, even after a new start. */
  isDismissed?: boolean;
}
