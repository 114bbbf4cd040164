import type { Groups } from '../groups/local-group.js';
import type { StationLogs, TrimmableLog } from '../station/station-logs.js';

/** The messages that wait for a partition's functions. Each is kept until it is processed, whatever the retention. */
export class Inputs {
  readonly log: TrimmableLog;
  readonly #groups: Groups;
  readonly #partition: number;

  constructor(logs: StationLogs, groups: Groups, partition: number) {
    const name = `${partition}-inputs`;
    this.#groups = groups;
    this.#partition = partition;
    this.log = logs.openTrimmable(name);
  }

  get count(): number {
    return this.#groups.entry?.group.laneOf(this.#partition).progress.unsettledBefore(this.log.end) ?? 0;
  }

  get sizeBytes(): number {
    const { segments, start, end } = this.log;
    return start >= end ? 0 : segments.endMark.frameBytes - segments.markAt(start).frameBytes;
  }

  /** Lets go of what is processed. */
  trim(): void {
    const floor = this.#groups.entry?.group.laneOf(this.#partition).progress.floor ?? 1;
    if (floor > this.log.start) this.log.remove(1, floor);
  }

  purge(): void {
    const end = this.log.confirmedEnd;
    this.log.remove(1, end);
    this.#groups.entry?.sequencer.discard(this.#partition);
    this.#groups.entry?.group.forget(this.#partition, 1, end, 'purged');
  }
}
