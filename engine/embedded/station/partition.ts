import { join } from 'node:path';
import { Progress, SEQUENCE_LIMIT } from '../../group/progress.js';
import { Archive } from '../../log/archive.js';
import type { Log } from '../../log/log.js';
import { messages } from '../../support/reporter.js';
import { DelayedMessages } from './delayed-messages.js';
import { Inputs } from './inputs.js';
import { Removals } from './removals.js';
import type { StationStore } from './station-store.js';

/** Why messages leave a log before every group has settled them. */
export type Removal = 'expired' | 'dropped' | 'purged';

export class Partition {
  readonly number: number;
  readonly log: Log;
  readonly inputs: Inputs;
  readonly delayed: DelayedMessages;
  /** What a purge has taken, which the archive must not show. */
  readonly purged: Progress;
  readonly archive: Archive | undefined;
  readonly #station: StationStore;
  readonly #removals: Removals;

  constructor(station: StationStore, number: number) {
    const { disk, archiveDir } = station.services;
    this.#station = station;
    this.number = number;
    this.log = station.openLog(String(number));
    this.#removals = new Removals(station, this.log, String(number));
    this.purged = new Progress(station.shelf, `purged/${number}`);
    this.inputs = new Inputs(station, number);
    this.delayed = new DelayedMessages(station, this);
    this.archive = archiveDir
      ? new Archive(disk, join(archiveDir, `${station.name}-${station.id}`, String(number)))
      : undefined;
  }

  /** Where new messages go. After the last function is detached, they still queue behind its waiting inputs. */
  get entryLog(): Log {
    return this.#station.pipeline.hasFunctions || this.inputs.count > 0 ? this.inputs.log : this.log;
  }

  /** Every group has settled all before this. With no group, nothing counts as settled. */
  get settledFloor(): number {
    const floors = Array.from(
      this.#station.groups.values(),
      (group) => group.laneOf(this.number).progress.floor,
    );
    return floors.length > 0 ? Math.min(this.log.confirmedEnd, ...floors) : this.log.start;
  }

  /** How many messages before `end` are not gone. */
  countBefore(end: number): number {
    let count = end - 1 - this.log.gone.size;
    for (const [from, to] of this.log.gone.within(end, SEQUENCE_LIMIT)) count += to - from;
    return count;
  }

  purge(): void {
    const end = this.log.confirmedEnd;
    if (this.archive) for (const [from, to] of this.log.gone.gaps(1, end)) this.purged.settle(from, to);
    this.delayed.purge();
    this.inputs.purge();
    this.remove(1, end, 'purged');
  }

  /** Takes messages away from readers. Returns how many the slowest group, or with none the station, has lost. */
  remove(from: number, to: number, why: Removal): number {
    const count = this.#removals.add(from, to);
    if (count === 0) return 0;
    const missed = Array.from(this.#station.groups.values(), (group) =>
      group.forget(this.number, from, to, why),
    );
    const { name, services } = this.#station;
    if (missed.length === 0 && why === 'expired') {
      const describe = (total: number): string =>
        `Station "${name}": ${messages(total)} expired while it had no group.`;
      services.reporter.count({ event: 'missed', station: name }, count, describe);
    }
    this.#station.changed();
    return missed.length > 0 ? Math.max(...missed) : count;
  }
}
