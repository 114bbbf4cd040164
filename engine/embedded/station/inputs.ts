import type { Log } from '../../log/log.js';
import { Removals } from './removals.js';
import type { StationStore } from './station-store.js';

/** The messages that wait for a partition's functions. Each is kept until it is processed, whatever the retention. */
export class Inputs {
  readonly log: Log;
  readonly #station: StationStore;
  readonly #partition: number;
  readonly #removals: Removals;

  constructor(station: StationStore, partition: number) {
    const name = `${partition}-inputs`;
    this.#station = station;
    this.#partition = partition;
    this.log = station.openLog(name);
    this.#removals = new Removals(station, this.log, name);
  }

  get count(): number {
    return (
      this.#station.pipeline.entry?.group.laneOf(this.#partition).progress.unsettledBefore(this.log.end) ?? 0
    );
  }

  get sizeBytes(): number {
    const { segments, start, end } = this.log;
    return start >= end ? 0 : segments.endMark.frameBytes - segments.markAt(start).frameBytes;
  }

  /** Lets go of what is processed. */
  trim(): void {
    const floor = this.#station.pipeline.entry?.group.laneOf(this.#partition).progress.floor ?? 1;
    if (floor > this.log.start) this.#removals.add(1, floor);
  }

  purge(): void {
    const end = this.log.confirmedEnd;
    this.#removals.add(1, end);
    this.#station.pipeline.entry?.sequencer.discard(this.#partition);
    this.#station.pipeline.entry?.group.forget(this.#partition, 1, end, 'purged');
  }
}
