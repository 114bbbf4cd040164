import type { Seat } from '../../serving/dispatch/holder.js';
import { RESENT } from '../../serving/protocol.js';
import type { StationStore } from '../station/station-store.js';
import type { Group } from './group.js';

/** Gives a test for "the seat's group has settled all that is confirmed now", delayed messages and inputs included. */
export function settledFromNow(group: Group, seat: Seat): () => boolean {
  const passages = group.partitionsOf(seat).map((number) => passage(group, number));
  return () => {
    if (group.endedBy) throw group.endedBy;
    return passages.map((stages) => stages.next().done).every(Boolean);
  };
}

/** Yields for as long as a message that is in the partition now has not got through to the group. */
function* passage(group: Group, number: number): Generator<void> {
  const log = group.logOf(number);
  const partition = group.station.partitions[number - 1];
  let end = log.confirmedEnd;
  if (partition) {
    const { delayed, inputs } = partition;
    while (delayed.isScanning) yield;
    const { latestDueMs } = delayed;
    while (!delayed.hasReleased(latestDueMs)) yield;
    const inputsEnd = inputs.log.end;
    while (inputs.count > 0 && inputs.log.start < inputsEnd) yield;
    if (latestDueMs > 0 || inputsEnd > 1) end = log.end;
  }
  while (group.laneOf(number).progress.floor < end) yield;
}

/** Whether nothing is on its way into the station, and no hop or running consumer has anything left to settle. */
export function isIdle(station: StationStore): boolean {
  if (!station.isSettled || !station.letters.isCopied) return false;
  const { hops } = station.pipeline;
  if (!hops.every((hop) => hop.isFinished)) return false;
  if (hops.length > 0 && !station.partitions.every(({ delayed }) => delayed.hasReleased(Infinity)))
    return false;
  for (const group of station.groups.values()) {
    for (const seat of group.seats) {
      if (!seat.running || seat.paused) continue;
      for (const number of group.partitionsOf(seat)) {
        if (group.laneOf(number).progress.floor < group.logOf(number).confirmedEnd) return false;
        if (number !== RESENT && !station.partitions[number - 1]!.delayed.hasReleased(Infinity)) return false;
      }
    }
  }
  return true;
}
