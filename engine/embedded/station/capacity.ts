import { leastOf, sumOf } from '../../support/collections.js';
import { type Range, skipOver } from '../../support/range-set.js';
import type { Partition } from './partition.js';
import { messages } from '../../support/reporter.js';
import type { StationStore } from './station-store.js';

/** Each drop of a newest message may leave a hole in the log. Past this many, settled history goes too. */
const MAX_HOLES = 4096;

/** Measures a station against `maxBacklog` and `maxMemoryBytes`, and makes room in it. */
export class Capacity {
  readonly #station: StationStore;
  dropped: number;

  constructor(station: StationStore) {
    this.#station = station;
    this.dropped = (station.shelf.records('dropped')[0] as number | undefined) ?? 0;
  }

  get maxBytes(): number {
    const { storageType, maxMemoryBytes } = this.#station.settings;
    return storageType === 'memory' ? maxMemoryBytes : Infinity;
  }

  get isEmpty(): boolean {
    return this.#station.partitions.every(({ log, delayed }) => log.start >= log.end && delayed.count === 0);
  }

  /** Negative when the station is over its cap. */
  roomInMessages(): number {
    const { maxBacklog } = this.#station.settings;
    return maxBacklog === Infinity
      ? Infinity
      : maxBacklog - sumOf(this.#slowestBacklogs(), ({ count }) => count);
  }

  /** Lets go of settled messages until `wantedBytes` fit. The result is exact only if it is less than that. */
  roomInBytes(wantedBytes: number): number {
    const { maxBytes } = this;
    if (maxBytes === Infinity) return Infinity;
    const { partitions } = this.#station;
    const leastRoom =
      maxBytes - sumOf(partitions, ({ log, delayed }) => log.segments.endMark.frameBytes + delayed.sizeBytes);
    if (leastRoom >= wantedBytes) return leastRoom;

    for (;;) {
      this.#station.housekeeping.reclaimMemory();
      const room =
        maxBytes - sumOf(partitions, (partition) => this.#usedBytes(partition) + partition.delayed.sizeBytes);
      const evictable = partitions.filter((partition) => partition.settledFloor > partition.log.start);
      const fullest = leastOf(evictable, ({ log }) => -log.segments.endMark.frameBytes);
      if (room >= wantedBytes || !fullest) return room;
      const segmentEnd = fullest.log.segments.segmentFrom(fullest.log.start)!.summary.end;
      fullest.remove(1, Math.min(fullest.settledFloor, segmentEnd), 'expired');
    }
  }

  /** Brings a `dropOldest` station back under its caps. */
  dropOldest(): void {
    const { partitions } = this.#station;
    for (let excess; (excess = -this.roomInMessages()) > 0;) {
      const { partition, waiting } = leastOf(this.#slowestBacklogs(), ({ count }) => -count)!;
      if (!this.#dropBefore(partition, skipOver(waiting(), Math.ceil(excess / partitions.length)))) break;
    }
    for (let excessBytes; (excessBytes = -this.roomInBytes(0)) > 0;) {
      const partition = leastOf(partitions, (candidate) => -this.#usedBytes(candidate))!;
      const { segments, start, end } = partition.log;
      const keptFrom = segments.markAt(start).frameBytes + excessBytes / partitions.length;
      const cut = segments.firstMarkWhere((mark) => mark.frameBytes >= keptFrom).sequence;
      if (!this.#dropBefore(partition, Math.min(cut, end - 1))) break;
    }
  }

  /** Drops the partition's last message. Returns false if that is not waiting for anyone. */
  dropNewest(partition: Partition): boolean {
    const { log, number } = partition;
    const groups = [...this.#station.groups.values()];
    const newest = log.end - 1;
    if (newest < log.start || log.gone.has(newest)) return false;
    if (groups.length > 0 && !groups.some((group) => group.isWaiting(number, newest))) return false;
    this.countDropped(partition.remove(newest, log.end, 'dropped'));
    log.retractGoneTail();
    if (log.gone.rangeCount > MAX_HOLES) partition.remove(1, partition.settledFloor, 'expired');
    return true;
  }

  countDropped(count: number): void {
    if (count === 0) return;
    const { name, shelf, services, settings } = this.#station;
    this.dropped += count;
    shelf.touch(this);
    services.reporter.count(
      { event: 'dropped', station: name },
      count,
      (total) =>
        `Station "${name}" is full, and dropped ${messages(total)} (whenFull: '${settings.whenFull}').`,
    );
  }

  save(): void {
    this.#station.shelf.put('dropped', this.dropped);
  }

  #dropBefore(partition: Partition, cut: number): boolean {
    const end = Math.min(cut, partition.log.confirmedEnd);
    if (end <= partition.log.start) return false;
    this.countDropped(partition.remove(1, end, 'dropped'));
    return true;
  }

  #usedBytes({ log }: Partition): number {
    const liveBytes = log.segments.endMark.frameBytes - log.segments.markAt(log.start).frameBytes;
    // Segments that wait for the archive count once they amount to a second cap.
    const unarchivedBytes = sumOf(log.spentSegments(), ({ summary }) => summary.frameBytes);
    return liveBytes + Math.max(0, unarchivedBytes - this.maxBytes);
  }

  /** By partition, what the slowest group has not settled. With no group, that is every message. */
  #slowestBacklogs(): Backlog[] {
    const { groups, partitions } = this.#station;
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
