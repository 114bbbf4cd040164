// Who pays when user code ends its thread or its process. A forgotten promise, another consumer's timer or a kill from
// outside can do that at any moment, so having been at work at the time is not enough.
import { sumOf } from '../../support/collections.js';
import type { HeldLease } from './held-lease.js';
import type { Holder, Seat } from './holder.js';
import type { Stuck } from './watchdog.js';

interface Running {
  lease: HeldLease;
  index: number;
}

/** A sink runs no user code. */
export const runsUserCode = ({ group }: HeldLease): boolean => !group.hop?.isSink;

export const runningIn = (leases: Iterable<HeldLease>): Running[] =>
  [...leases]
    .filter(runsUserCode)
    .flatMap((lease) => lease.runningIndexes().map((index) => ({ lease, index })));

/**
 * Charges the message that has ended a pool thread, if nothing else can have. Otherwise whatever was running becomes
 * a suspect, and runs next on a new thread with no other consumer. Returns the consumers that have suspects.
 */
export function blameThreadDeath(holder: Holder, stuck: Stuck | undefined): string[] {
  const leases = [...holder.leases.values()].filter(runsUserCode);
  for (const lease of leases) lease.harvest();
  const running = runningIn(leases);
  for (const { lease, index } of running) if (lease.isOverdue(index)) lease.fail(index, { kind: 'overdue' });
  if (stuck?.hasKnownCause) return [];

  const startedCount = holder.startedCount + sumOf(leases, (lease) => lease.startedCount);
  // A heap that is full on the handler's turn may have been filled by others.
  const onStack = running.filter(
    ({ lease, index }) =>
      holder.hasExited && lease.isOnCpu && lease.member.unit === 1 && index === lease.startedCount - 1,
  );
  const [culprit] = startedCount === 1 && !holder.isShared ? running : onStack;
  const reason = stuck ? 'Its thread was stuck, and was replaced.' : 'Its thread died.';
  if (culprit) culprit.lease.fail(culprit.index, { kind: 'fatal', reason, isSuspect: onStack.length === 0 });
  // A function's result leaves its thread with the whole lease, so one that has returned is not cleared by that.
  else
    for (const lease of leases)
      for (const index of lease.unresolvedIndexes().toReversed()) lease.fail(index, { kind: 'suspect' });

  const seats = new Set(leases.map(({ member }) => member.seat));
  return [...seats].filter(({ suspects }) => suspects.length > 0).map(({ policy }) => policy.consumerId);
}

/** For a consumer that stops: its suspects, present and to come, go back to their lanes as ordinary messages. */
export function releaseSuspects(seat: Seat): void {
  const { group, suspects } = seat;
  const members = [...group.dispatcher.members, ...Array.from(group.leases, ({ member }) => member)];
  for (const member of members) if (member.seat === seat) member.isDismissed = true;
  for (const { lane, sequence } of suspects.splice(0))
    group.countMissed(lane.giveBack(sequence, sequence + 1));
}

/** The process, or one of the program's own threads, has ended with these leases open. */
export function blameCrash(leases: HeldLease[]): void {
  for (const lease of leases) lease.revoke();
  const running = runningIn(leases);
  for (const { lease, index } of running) lease.fail(index, { kind: 'crash', isAlone: running.length === 1 });
}
