import { leastOf } from '../../../support/collections.js';
import { skipOver } from '../../../support/range-set.js';
import { messages } from '../../../support/reporter.js';
import type { Groups } from '../groups/local-group.js';
import type { Partition } from '../partitions/partition.js';
import { StationPart, type LocalState } from '../station/local-state.js';
import type { Capacity } from './capacity.js';

/** Each drop of a newest message may leave a hole in the log. Past this many, settled history goes too. */
const MAX_HOLES = 4096;

interface DroppingParts {
  partitions: Partition[];
  groups: Groups;
  capacity: Capacity;
}

/** Carries out the `whenFull` modes that drop messages, and counts what they drop. */
export class Dropping extends StationPart<DroppingParts> {
  count: number;

  constructor(station: LocalState, parts: DroppingParts) {
    super(station, parts);
    this.count = (station.journal.records('dropped')[0] as number | undefined) ?? 0;
  }

  /** Brings a `dropOldest` station back under its caps. */
  dropOldest(): void {
    const { capacity, partitions } = this.parts;
    for (let excess; (excess = -capacity.roomInMessages()) > 0;) {
      const fronts = capacity.slowestBacklogs().flatMap(({ partition, waiting }) => {
        const [first] = waiting();
        return first
          ? [
              {
                partition,
                first: first[0],
                cutAt: (share: number) => skipOver(waiting(), Math.ceil(excess * share)),
              },
            ]
          : [];
      });
      if (!this.#dropFromOldest(fronts)) break;
    }
    for (let excessBytes; (excessBytes = -capacity.roomInBytes(0)) > 0;) {
      const fronts = partitions.map((partition) => {
        const { segments, start } = partition.log;
        const cutAt = (share: number): number => {
          const keptFrom = segments.markAt(start).frameBytes + excessBytes * share;
          return segments.firstMarkWhere((mark) => mark.frameBytes >= keptFrom).sequence;
        };
        return { partition, first: start, cutAt };
      });
      // The last message stays even if it alone is over the cap.
      const total = partitions.reduce((sum, partition) => sum + partition.countBefore(partition.log.end), 0);
      if (total <= 1 || !this.#dropFromOldest(fronts)) break;
    }
  }

  /** Drops the newest waiting messages until one of `sizeBytes` has room. Returns false if there was none to drop. */
  dropNewest(preferred: Partition, sizeBytes: number): boolean {
    const { capacity, partitions } = this.parts;
    let missingBytes = sizeBytes - capacity.roomInBytes(sizeBytes);
    for (let dropped = 0; dropped === 0 || missingBytes > 0; dropped++) {
      const tails = [preferred, ...partitions].flatMap((partition) => this.#waitingTail(partition) ?? []);
      const tail = leastOf(tails, ({ timeMs }) => -timeMs);
      if (!tail) return dropped > 0;
      const { partition, sequence } = tail;
      missingBytes -= tail.sizeBytes;
      this.add(partition.remove(sequence, sequence + 1, 'dropped'));
      partition.log.retractGoneTail();
      if (partition.log.gone.rangeCount > MAX_HOLES) partition.remove(1, partition.settledFloor, 'expired');
    }
    return true;
  }

  add(count: number): void {
    if (count === 0) return;
    const { journal, settings } = this.station;
    this.count += count;
    journal.touch(this);
    const describe = (total: number): string =>
      ` is full, and dropped ${messages(total)} (whenFull: '${settings.whenFull}').`;
    this.station.report({ event: 'dropped' }, count, describe);
  }

  save(): void {
    this.station.journal.put('dropped', this.count);
  }

  /** Drops from the partition whose front is oldest, but nothing that is newer than another's front. */
  #dropFromOldest(
    fronts: { partition: Partition; first: number; cutAt: (share: number) => number }[],
  ): boolean {
    const confirmed = fronts.filter(({ partition, first }) => first < partition.log.confirmedEnd);
    const timed = confirmed
      .map((front) => ({
        front,
        timeMs: confirmed.length > 1 ? front.partition.log.segments.markAt(front.first).timeMs : 0,
      }))
      .toSorted((a, b) => a.timeMs - b.timeMs);
    const [oldest, next] = timed;
    if (!oldest) return false;
    const { partition, cutAt } = oldest.front;
    const { segments, confirmedEnd, start } = partition.log;
    const newerFrom = next ? segments.firstMarkWhere((mark) => mark.timeMs > next.timeMs).sequence : Infinity;
    const cut = Math.min(
      cutAt(1 / timed.filter(({ timeMs }) => timeMs === oldest.timeMs).length),
      newerFrom,
      confirmedEnd,
    );
    this.add(partition.remove(1, cut, 'dropped'));
    return cut > start;
  }

  #waitingTail(
    partition: Partition,
  ): { partition: Partition; sequence: number; timeMs: number; sizeBytes: number } | undefined {
    const { log, number, inputs } = partition;
    const groups = [...this.parts.groups.values()];
    const sequence = (log.gone.has(log.end - 1) ? log.gone.rangeFrom(log.end - 1)![0] : log.end) - 1;
    if (inputs.count > 0 || sequence < 1) return undefined;
    if (groups.length > 0 && !groups.some((group) => group.isWaiting(number, sequence))) return undefined;
    const frame = log.segments.frameAt(sequence);
    return {
      partition,
      sequence,
      timeMs: frame.timeMs,
      sizeBytes: frame.frameBytesAt(sequence - frame.sequence),
    };
  }
}
