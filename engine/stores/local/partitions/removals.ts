import { Progress } from '../../../broker/groups/lanes/progress.js';
import type { Log } from '../../../log/log.js';
import type { StationLogs } from '../station/station-logs.js';

/** Makes messages gone, and keeps them so after a restart. A log's tombstones cover only whole segments. */
export class Removals {
  readonly #log: Log;
  readonly #saved: Progress;

  constructor(logs: StationLogs, log: Log, name: string) {
    this.#log = log;
    this.#saved = logs.savedProgress(`removed/${name}`, log);
    for (const [from, to] of this.#saved.settled) log.gone.add(from, to);
  }

  /** Returns how many were not gone already. */
  add(from: number, to: number): number {
    const count = this.#log.gone.add(from, to);
    if (count > 0) this.#saved.settle(from, to);
    return count;
  }
}
