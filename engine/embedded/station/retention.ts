import type { Log } from '../../log/log.js';
import type { Mark } from '../../log/segment-index.js';
import { RangeSet, skipOver } from '../../support/range-set.js';
import type { Partition } from './partition.js';
import type { StationStore } from './station-store.js';

/** Decides which messages have expired. It runs before anything is read, which makes it exact for readers. */
export class Retention {
  readonly #station: StationStore;
  /** The time of each log's first message, kept because finding it reads the log. */
  readonly #oldest = new Map<Log, Pick<Mark, 'sequence' | 'timeMs'>>();

  constructor(station: StationStore) {
    this.#station = station;
  }

  /** The wall-clock time at which the next message expires by age. */
  get nextExpiryMs(): number {
    const { settings, partitions } = this.#station;
    if (settings.retentionType !== 'message_age_sec') return Infinity;
    return Math.min(...partitions.map(({ log }) => this.#oldestTimeMs(log))) + 1000 * settings.retentionValue;
  }

  apply(): void {
    for (const partition of this.#station.partitions) {
      partition.inputs.trim();
      const cut = this.#station.attempt('retention', () => this.#firstKept(partition)) ?? 0;
      if (cut > partition.log.start)
        partition.remove(1, Math.min(cut, partition.log.confirmedEnd), 'expired');
    }
  }

  /** Call before the settings or the groups change: what is hidden now must not come back. */
  applyForGood(): void {
    this.apply();
    for (const partition of this.#station.partitions) {
      for (const [from, to] of Array.from(this.hiddenIn(partition))) partition.remove(from, to, 'expired');
    }
  }

  /** What readers must not see. With ack-based retention, that includes settled messages after an unsettled one. */
  hiddenIn(partition: Partition): RangeSet {
    const { settings, groups } = this.#station;
    const { gone, confirmedEnd } = partition.log;
    if (settings.retentionType !== 'ack_based' || groups.size === 0) return gone;
    const hidden = new RangeSet([[1, confirmedEnd]]);
    for (const group of groups.values()) {
      for (const [from, to] of group.laneOf(partition.number).progress.settled.gaps(1, confirmedEnd))
        hidden.remove(from, to);
    }
    return hidden;
  }

  #firstKept(partition: Partition): number {
    const { retentionType, retentionValue } = this.#station.settings;
    const { log } = partition;
    switch (retentionType) {
      case 'ack_based':
        return partition.settledFloor;
      case 'messages': {
        const excess = partition.countBefore(log.confirmedEnd) - retentionValue;
        return excess > 0 ? skipOver(log.gone.gaps(1, log.confirmedEnd), excess) : 0;
      }
      case 'bytes': {
        if (log.segments.endMark.messageBytes <= retentionValue) return 0;
        let roomBytes = retentionValue;
        for (const [from, to] of [...log.gone.gaps(1, log.confirmedEnd)].toReversed()) {
          const keptFrom = log.segments.markAt(to).messageBytes - roomBytes;
          roomBytes = log.segments.markAt(from).messageBytes - keptFrom;
          if (roomBytes < 0)
            return log.segments.firstMarkWhere((mark) => mark.messageBytes >= keptFrom).sequence;
        }
        return 0;
      }
      case 'message_age_sec': {
        const cutoffMs = Date.now() - 1000 * retentionValue;
        if (this.#oldestTimeMs(log) > cutoffMs) return 0;
        const firstKept = log.segments.firstMarkWhere(
          (mark) => mark.timeMs > cutoffMs && mark.sequence >= log.start,
        );
        if (firstKept.timeMs !== Infinity) this.#oldest.set(log, firstKept);
        return firstKept.sequence;
      }
    }
  }

  /** No later than the time of the first message. */
  #oldestTimeMs(log: Log): number {
    if (log.start >= log.confirmedEnd) return Infinity;
    const known = this.#oldest.get(log);
    return known?.sequence === log.start
      ? known.timeMs
      : log.segments.segmentFrom(log.start)!.summary.firstTimeMs;
  }
}
