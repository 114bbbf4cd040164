import { RESENT } from '../protocol.js';
import type { StationStore } from '../station/station-store.js';
import type { Seat } from './holder.js';

/** Gives a test for "the seat's group has settled all that is confirmed now", delayed messages included. */
export function settledFromNow(seat: Seat): () => boolean {
  const { group } = seat;
  const tests = group.partitionsOf(seat).map((number) => {
    const log = group.logOf(number);
    const delayed = group.station.partitions[number - 1]?.delayed;
    let latestDueMs: number | undefined;
    let end = delayed && (delayed.count > 0 || delayed.isScanning) ? undefined : log.confirmedEnd;
    return (): boolean => {
      if (end === undefined && !delayed!.isScanning) {
        latestDueMs ??= delayed!.latestDueMs;
        if (delayed!.hasReleased(latestDueMs)) end = log.end;
      }
      return end !== undefined && group.laneOf(number).progress.floor >= end;
    };
  });
  return () => {
    if (group.endedBy) throw group.endedBy;
    return tests.map((test) => test()).every(Boolean);
  };
}

/** Whether nothing is on its way into the station, and no running consumer has anything left to settle. */
export function isIdle(station: StationStore): boolean {
  if (!station.isSettled || !station.letters.isCopied) return false;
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
