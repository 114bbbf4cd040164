import type { Position } from '../../backend/settings.js';
import { SEQUENCE_LIMIT } from '../../group/progress.js';
import { HOP_PREFIX } from '../../serving/hops/pipeline-record.js';
import { RESENT } from '../../serving/protocol.js';
import { groupDeleted, notInStation } from '../../support/common-errors.js';
import type { StationStore } from '../station/station-store.js';
import { Group } from './group.js';

/** The groups that read a station's messages, its sinks among them, by name. */
export class Groups extends Map<string, Group> {
  readonly #station: StationStore;

  constructor(station: StationStore) {
    super();
    this.#station = station;
  }

  /** With the functions' group, which reads the inputs. */
  get all(): Group[] {
    const { entry } = this.#station.pipeline;
    return entry ? [entry.group, ...this.values()] : [...this.values()];
  }

  restore(): void {
    const station = this.#station;
    const names = Group.savedNames(station.shelf);
    station.pipeline.skipCopied();
    for (const name of names)
      if (!name.startsWith(HOP_PREFIX)) this.set(name, new Group(station, name, undefined));
    station.pipeline.restore(names);
    station.attempt('recovery', () => {
      for (const { step, partition, sequence, resentFrom } of station.letters.unappliedNotes()) {
        const settled = resentFrom || sequence;
        // A group may fail a resent letter again before the resend is saved.
        if (resentFrom) station.letters.close(resentFrom);
        this.all
          .find(({ name }) => name === step)
          ?.laneOf(resentFrom ? RESENT : partition)
          .forget(settled, settled + 1);
        station.shelf.touch(station.letters);
      }
    });
  }

  create(name: string, start: Position): Group {
    this.#station.enforceLimits();
    const group = new Group(this.#station, name, () => start);
    this.set(name, group);
    return group;
  }

  named(name: string): Group {
    const group = this.get(name);
    if (!group) throw notInStation(this.#station.name, 'group', name);
    return group;
  }

  remove(group: Group): void {
    const station = this.#station;
    const { name } = group;
    // What every group has settled stays gone, also once there is no group.
    station.retention.applyForGood();
    for (const [from, to] of group.laneOf(RESENT).progress.settled.gaps(1, SEQUENCE_LIMIT))
      station.letters.reopen(from, to);
    group.end(groupDeleted(name));
    this.delete(name);
    group.discard();
    station.changed();
  }
}
