import type { Log } from '../../../log/log.js';
import type { Groups } from '../groups/groups.js';
import type { StationLogs } from '../station/station-logs.js';
import { Removals } from './removals.js';

/** The messages that wait for a partition's functions. Each is kept until it is processed, whatever the retention. */
export class Inputs {
  readonly log: Log;
  readonly #groups: Groups;
  readonly #partition: number;
  readonly #removals: Removals;

  constructor(logs: StationLogs, groups: Groups, partition: number) {
    const name = `${partition}-inputs`;
    this.#groups = groups;
    this.#partition = partition;
    this.log = logs.open(name);
    this.#removals = new Removals(logs, this.log, name);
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
    if (floor > this.log.start) this.#removals.add(1, floor);
  }

  purge(): void {
    const end = this.log.confirmedEnd;
    this.#removals.add(1, end);
    this.#groups.entry?.sequencer.discard(this.#partition);
    this.#groups.entry?.group.forget(this.#partition, 1, end, 'purged');
  }
}
