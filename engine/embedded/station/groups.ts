import type { Position } from '../../backend/settings.js';
import { SEQUENCE_LIMIT } from '../../group/progress.js';
import { RingstationError } from '../../support/errors.js';
import { Group } from '../dispatch/group.js';
import { RESENT } from '../protocol.js';
import type { StationStore } from './station-store.js';

/** A station's groups, by name. */
export class Groups extends Map<string, Group> {
  readonly #station: StationStore;

  constructor(station: StationStore) {
    super();
    this.#station = station;
  }

  restore(): void {
    const station = this.#station;
    for (const name of Group.savedNames(station.shelf)) this.set(name, new Group(station, name, undefined));
    station.attempt('recovery', () => {
      for (const { group, partition, sequence, resentFrom } of station.letters.unappliedNotes()) {
        const settled = resentFrom || sequence;
        this.get(group)
          ?.laneOf(resentFrom ? RESENT : partition)
          .forget(settled, settled + 1);
        station.shelf.touch(station.letters);
      }
    });
  }

  create(name: string, start: Position): Group {
    this.#station.retention.apply();
    const group = new Group(this.#station, name, start);
    this.set(name, group);
    return group;
  }

  remove(name: string): void {
    const station = this.#station;
    const group = this.get(name);
    if (!group) throw new RingstationError('NOT_FOUND', `Station "${station.name}" has no group "${name}".`);
    // What every group has settled stays gone, also once there is no group.
    station.retention.apply();
    for (const [from, to] of group.laneOf(RESENT).progress.settled.gaps(1, SEQUENCE_LIMIT))
      station.letters.reopen(from, to);
    group.end(
      new RingstationError(
        'GROUP_DELETED',
        `The group "${name}" was deleted. A new consumer creates it again.`,
      ),
    );
    this.delete(name);
    group.discard();
    station.changed();
  }
}
