import type { RingstationError } from '../support/errors.js';
import { messageOf, recordOf, type ErrorRecord } from '../support/thrown.js';
import type { Transfer } from './pipeline.js';
import { MAX_REASON_LENGTH, type DeadLetter, type RowReference } from './records.js';

/** What a dead letter says of a failure. */
export interface Blame {
  reason: string;
  error?: ErrorRecord;
}

export const blameOf = (thrown: unknown): Blame => ({
  reason: messageOf(thrown).slice(0, MAX_REASON_LENGTH),
  error: recordOf(thrown),
});

/** Why a delivery ended without an ack. */
export type Setback =
  /** Charged; back after the retry policy's wait. With `hasCompany`, another message of the batch may be the cause. */
  | ({ kind: 'threw'; hasCompany?: boolean } & Blame)
  /** Charged; back after `afterMs`. */
  | { kind: 'again'; reason: string; afterMs: number }
  /** Charged; back at once. */
  | { kind: 'overdue' }
  /** Not the message's fault, so not charged; back after the retry policy's wait. */
  | { kind: 'blocked' }
  /** Not charged; back at once. */
  | { kind: 'returned' }
  /** A hop names the kind of letter, and the step that is to blame. */
  | ({ kind: 'dead'; letterKind?: DeadLetter['kind']; blamed?: string } & Blame);

/**
 * A run of messages set aside for one subscription, to be started in order. The backend may take back
 * the ones not yet started at any moment. As a RowReference it points at the message started last.
 */
export interface Lease extends RowReference {
  /** Each message must be settled before the next one starts. If it is to come again, `stop` must be called. */
  readonly serial: boolean;
  /** Nothing may overtake an overdue message, so it stays in the lease until its call has ended. */
  readonly keepsOverdue: boolean;
  /** Whether the next message must have a call to itself, because a failure would make it a dead letter. */
  readonly isAtLastDelivery: boolean;
  readonly unstarted: number;
  /** Starts the next message and its deadline. Returns its index in the lease, or -1 if none is left. */
  start(): number;
  /** Hands back the messages not yet started. */
  stop(): void;
  /** From 1. */
  deliveryCount(index: number): number;
  ack(index: number): void;
  /** For a message that has been failed as overdue. The lease may be closed. */
  ackLate(index: number): void;
  fail(index: number, setback: Setback): void;
  /** For a hop: where the outputs of the message that was started last go. */
  transfer(): Transfer;
  /** Restarts the deadline. */
  extend(index: number): void;
  /** Says whether the thread is inside a handler call for this lease, which tells slow from stuck. */
  setOnCpu(onCpu: boolean): void;
  /** The last call. A message that was started and not settled goes back without a charge. */
  close(): void;
}

export interface Claim {
  max: number;
  /** How many of those could be started now. The rest are asked for ahead of time. */
  need: number;
  /** Whether an ordered group may put several messages of one key in a lease. */
  serial: boolean;
  /** Answer at once, with nothing if need be. */
  immediate: boolean;
  /** Fewer than `need` will do, once they are about this large. */
  maxBytes: number;
}

export interface SubscriptionTerms {
  /** A consumer that has joined a group, on this thread or another. */
  consumerId: string;
  /** Messages come in multiples of this, unless `batchMaxTimeToWaitMs` passes first. */
  unit: number;
  acksOnReturn: boolean;
  /** It gets only the consumer's suspects, one at a time, and is ended after the last. */
  isQuarantine: boolean;
}

export interface SubscriptionOptions extends SubscriptionTerms {
  granted(leases: Lease[], answersLastClaim: boolean): void;
  /** These messages have missed their deadline, unless the subscriber has settled them. */
  overdue(lease: Lease, indexes: number[]): void;
  ended(reason: RingstationError): void;
}

export interface Subscription {
  /** Rejects if the backend refuses the subscription. */
  readonly ready: Promise<void>;
  /** Replaces a claim that is still unanswered. */
  claim(claim: Claim): void;
  /** Sends what is buffered now, before work that may take a while. */
  flush(): void;
  keepAlive(alive: boolean): void;
  /** No more is granted. Leases that are still open can be settled and closed. Resolves once the backend has heard. */
  cancel(): Promise<void>;
}
