import { leastOf, sumOf } from '../../../support/collections.js';
import type { Range } from '../../../support/range-set.js';
import type { Groups } from '../groups/local-group.js';
import type { Partition } from '../partitions/partition.js';
import { StationPart } from '../station/local-state.js';

interface CapacityParts {
  partitions: Partition[];
  groups: Groups;
  reclaimMemory(): void;
}

/** Measures a station against `maxBacklog` and `maxMemoryBytes`. Settled messages make room in memory. */
export class Capacity extends StationPart<CapacityParts> {
  get maxBytes(): number {
    const { storageType, maxMemoryBytes } = this.station.settings;
    return storageType === 'memory' ? maxMemoryBytes : Infinity;
  }

  get isEmpty(): boolean {
    return this.parts.partitions.every(
      ({ log, delayed, inputs }) => log.start >= log.end && delayed.count + inputs.count === 0,
    );
  }

  /** Of a memory station. */
  get inputBytes(): number {
    return this.maxBytes === Infinity ? 0 : sumOf(this.parts.partitions, ({ inputs }) => inputs.sizeBytes);
  }

  #countsInputs(): boolean {
    return this.station.settings.whenFull !== 'dropOldest';
  }

  /** The inputs were counted when they came in, but a function may make its messages larger. */
  hasRoomForFunctionOutput(): boolean {
    return !this.#countsInputs() || this.roomInBytes(0, false) >= 0;
  }

  /** Negative when the station is over its cap. */
  roomInMessages(): number {
    const { maxBacklog } = this.station.settings;
    return maxBacklog === Infinity
      ? Infinity
      : maxBacklog -
          sumOf(
            this.slowestBacklogs(),
            ({ count, partition }) => count + (this.#countsInputs() ? partition.inputs.count : 0),
          );
  }

  /** Lets go of settled messages until `wantedBytes` fit. The result is exact only if it is less than that. */
  roomInBytes(wantedBytes: number, countsInputs = this.#countsInputs()): number {
    if (this.maxBytes === Infinity) return Infinity;
    const maxBytes = this.maxBytes - (countsInputs ? this.inputBytes : 0);
    const { partitions } = this.parts;
    const leastRoom =
      maxBytes - sumOf(partitions, ({ log, delayed }) => log.segments.endMark.frameBytes + delayed.sizeBytes);
    if (leastRoom >= wantedBytes) return leastRoom;

    for (;;) {
      this.parts.reclaimMemory();
      const room =
        maxBytes - sumOf(partitions, (partition) => this.#usedBytes(partition) + partition.delayed.sizeBytes);
      const evictable = partitions.filter((partition) => partition.settledFloor > partition.log.start);
      const fullest = leastOf(evictable, ({ log }) => -log.segments.endMark.frameBytes);
      if (room >= wantedBytes || !fullest) return room;
      const segmentEnd = fullest.log.segments.segmentFrom(fullest.log.start)!.summary.end;
      fullest.remove(1, Math.min(fullest.settledFloor, segmentEnd), 'expired');
    }
  }

  #usedBytes({ log }: Partition): number {
    const liveBytes = log.segments.endMark.frameBytes - log.segments.markAt(log.start).frameBytes;
    // Segments that wait for the archive count once they amount to a second cap.
    const unarchivedBytes = sumOf(log.spentSegments(), ({ summary }) => summary.frameBytes);
    return liveBytes + Math.max(0, unarchivedBytes - this.maxBytes);
  }

  /** By partition, what the slowest group has not settled. With no group, that is every message. */
  slowestBacklogs(): Backlog[] {
    const { groups, partitions } = this.parts;
    const ofGroups = Array.from(groups.values(), (group) =>
      partitions.map((partition) => {
        const { progress } = group.laneOf(partition.number);
        const { end } = partition.log;
        return {
          partition,
          count: progress.unsettledBefore(end),
          waiting: () => progress.settled.gaps(1, end),
        };
      }),
    );
    return (
      leastOf(ofGroups, (backlogs) => -sumOf(backlogs, ({ count }) => count)) ??
      partitions.map((partition) => {
        const { gone, end } = partition.log;
        return { partition, count: partition.countBefore(end), waiting: () => gone.gaps(1, end) };
      })
    );
  }
}

interface Backlog {
  partition: Partition;
  count: number;
  waiting: () => Iterable<Range>;
}
