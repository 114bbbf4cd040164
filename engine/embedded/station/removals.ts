import { Progress } from '../../group/progress.js';
import type { Log } from '../../log/log.js';
import type { StationStore } from './station-store.js';

/** Makes messages gone, and keeps them so after a restart. A log's tombstones cover only whole segments. */
export class Removals {
  readonly #log: Log;
  readonly #saved: Progress;

  constructor(station: StationStore, log: Log, name: string) {
    this.#log = log;
    this.#saved = new Progress(station.shelf, `removed/${name}`);
    station.bringBack(this.#saved, log);
    for (const [from, to] of this.#saved.settled) log.gone.add(from, to);
  }

  /** Returns how many were not gone already. */
  add(from: number, to: number): number {
    const count = this.#log.gone.add(from, to);
    if (count > 0) this.#saved.settle(from, to);
    return count;
  }
}
