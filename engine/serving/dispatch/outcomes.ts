import type { Setback } from '../../backend/receiving.js';
import { afterCrash } from '../../group/crashes.js';
import { failureOf } from '../../group/lane.js';
import { retryDelayMs } from '../../group/retry.js';
import { sequenceAt } from '../../group/run.js';
import type { Cause } from './dispatched-group.js';
import type { HeldLease } from './held-lease.js';

/** The serving thread adds to the holder's setbacks those of a thread or a process that has ended. */
export type Outcome =
  | Setback
  /** Nothing else can have ended its thread. As a suspect, it gets another thread on which that can be told. */
  | { kind: 'fatal'; reason: string; isSuspect: boolean }
  /** It may have ended its thread. */
  | { kind: 'suspect' }
  | { kind: 'crash'; isAlone: boolean };

const BLOCKED_RETRY_MS = 100;

const UNREPEATABLE_REASONS = {
  blocked: 'What its handler produced could not be stored.',
  returned: 'It was handed back, and may be delivered only once.',
  suspect: 'Its thread died.',
};

/** Decides what becomes of a message whose delivery has ended without an ack. */
export function applyOutcome(lease: HeldLease, index: number, outcome: Outcome): void {
  const { group, lane, partition, member } = lease;
  const { seat } = member;
  const { retry, maxMsgDeliveries, atMostOnce } = seat.policy;
  const sequence = sequenceAt(lease.run, index);
  const charged = lease.chargedBefore(index);
  const postpone = (deliveries: number, delayMs: number, crashes = 0): void =>
    group.countMissed(lane.postpone(sequence, deliveries, delayMs, crashes));
  const bury = (cause: Cause): void => group.bury(seat, lane, partition, sequence, charged + 1, cause);
  const giveBack = (): void => group.countMissed(lane.giveBack(sequence, sequence + 1));
  const quarantine = (): void =>
    seat.isStopped || member.isDismissed || !group.station.services.seats.has(seat.policy.consumerId)
      ? giveBack()
      : void seat.suspects.unshift({ lane, partition, sequence });
  // A failure that may be another message's makes no dead letter: the message first gets a call to itself.
  const isLast = (hasCompany = false): boolean =>
    atMostOnce || (charged + 1 >= maxMsgDeliveries && !hasCompany);

  if (lane.hasSucceeded(sequence)) return lane.settle(sequence, sequence + 1);
  switch (outcome.kind) {
    case 'dead':
      return bury(outcome);
    case 'threw':
      return isLast(outcome.hasCompany)
        ? bury(outcome)
        : postpone(charged + 1, retryDelayMs(retry, charged + 1));
    case 'again':
      return isLast() ? bury(outcome) : postpone(charged + 1, outcome.afterMs);
    case 'overdue':
      if (atMostOnce) return lane.settle(sequence, sequence + 1);
      if (!isLast(member.unit > 1 && charged === 0)) return postpone(charged + 1, 0);
      return bury({ reason: `Not acked within maxAckTimeMs (${member.maxAckTimeMs}).` });
    case 'fatal':
      if (isLast()) return bury(outcome);
      if (!outcome.isSuspect || lane.progress.settled.has(sequence)) return postpone(charged + 1, 0);
      lane.progress.setFailure(sequence, failureOf(charged + 1, 0));
      return quarantine();
    case 'crash': {
      if (atMostOnce) return lane.settle(sequence, sequence + 1);
      const { deliveries, crashes } = afterCrash(lane.progress.failureOf(sequence), {
        ...outcome,
        isTraced: lease.isTraced,
      });
      return postpone(deliveries, 0, crashes);
    }
    default:
      if (atMostOnce) return bury({ reason: UNREPEATABLE_REASONS[outcome.kind] });
      if (outcome.kind === 'suspect') return quarantine();
      if (outcome.kind === 'returned') return giveBack();
      if (!group.hop) return postpone(charged, Math.max(retryDelayMs(retry, charged + 1), BLOCKED_RETRY_MS));
      // Nothing after it could be stored, so the whole hop waits.
      postpone(charged, 0);
      return group.hop.sequencer.stall();
  }
}
