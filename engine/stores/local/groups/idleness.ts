import type { GroupState } from '../../../broker/groups/group-state.js';
import type { Membership } from '../../../broker/groups/memberships.js';
import { RESENT } from '../../../protocol/calls.js';
import type { Partition } from '../partitions/partition.js';
import type { LocalStation } from '../station/local-station.js';

/** Gives a test for "the member's group has settled all that is confirmed now", delayed messages and inputs included. */
export function settledFromNow(partitions: Partition[], { group, member }: Membership): () => boolean {
  const waits = member.partitions.map((number) => waitFor(group, number, partitions[number - 1]));
  return () => {
    if (group.endedBy) throw group.endedBy;
    return waits.map((stages) => stages.next().done).every(Boolean);
  };
}

/** Yields for as long as a message that is in the partition now has not got through to the group. */
function* waitFor(group: GroupState, number: number, partition: Partition | undefined): Generator<void> {
  let end = group.laneOf(number).source.confirmedEnd;
  if (partition) {
    const { delayed, inputs } = partition;
    while (delayed.isScanning) yield;
    const { latestDueMs } = delayed;
    while (!delayed.hasReleased(latestDueMs)) yield;
    const inputsEnd = inputs.log.end;
    while (inputs.count > 0 && inputs.log.start < inputsEnd) yield;
    if (latestDueMs > 0 || inputsEnd > 1) end = partition.log.end;
  }
  while (group.laneOf(number).progress.floor < end) yield;
}

/** Whether nothing is on its way into the station, and no hop or running consumer has anything left to settle. */
export function isIdle(station: LocalStation): boolean {
  const { committer, intake, admission, letters } = station;
  if (!committer.isIdle || !intake.isEmpty || admission.isHoldingFrames || !letters.isCopied) return false;
  const { hops } = station.pipeline;
  if (!hops.every((hop) => hop.isFinished)) return false;
  if (hops.length > 0 && !station.partitions.every(({ delayed }) => delayed.hasReleased(Infinity)))
    return false;
  for (const group of station.groups.values()) {
    for (const member of group.members) {
      if (!member.isRunning) continue;
      for (const number of member.partitions) {
        if (group.laneOf(number).progress.floor < group.logOf(number).confirmedEnd) return false;
        if (number !== RESENT && !station.partitions[number - 1]!.delayed.hasReleased(Infinity)) return false;
      }
    }
  }
  return true;
}
