import type { GroupState } from '../../../broker/groups/group-state.js';
import type { Lane } from '../../../broker/groups/lanes/lane.js';
import { SEQUENCE_LIMIT } from '../../../broker/groups/lanes/progress.js';
import type { ResendRounds } from '../../../broker/hops/sequencer.js';
import type { JournalSection } from '../../../log/journal.js';
import { RESENT } from '../../../protocol/calls.js';
import { RangeSet, type Range } from '../../../support/range-set.js';

/**
 * The dead letters that a hop is taking again. Letters are resent in any order, and a stamp can only say "up to
 * here". So they go in rounds: a round is saved before it starts, takes its letters in order, and names itself in
 * their stamps. Letters that are resent meanwhile are unsettled, but stay out of the queue until the next round.
 */
export class ResendRound implements ResendRounds {
  /** The time at which it was formed, which no other round of this hop has. */
  id: number;
  /** Its letters, from the first that is not settled. */
  letters: RangeSet;
  state: ResendRounds['state'] = 'started';
  readonly #group: GroupState;
  readonly #journal: JournalSection;
  readonly #lane: Lane;
  readonly #key: string;

  constructor(group: GroupState, journal: JournalSection) {
    this.#journal = journal;
    this.#group = group;
    this.#lane = group.laneOf(RESENT);
    this.#key = `round/${group.name}`;
    const [saved] = journal.records(this.#key) as { id: number; letters: Range[] }[];
    this.id = saved?.id ?? 0;
    this.letters = new RangeSet(saved?.letters);
    for (const [first, end] of this.#unsettled()) {
      for (const [from, to] of this.letters.gaps(first, end)) {
        this.#lane.forget(from, to);
        this.holdForNext(from, to);
      }
    }
  }

  holdForNext(from: number, to: number): void {
    this.#lane.progress.unsettle(from, to);
  }

  advance(onFailure: () => void): void {
    const { progress } = this.#lane;

    for (let range; (range = this.letters.rangeFrom(1)) && progress.settled.covers(...range);)
      this.letters.remove(...range);
    if (this.letters.size === 0 && progress.floor < SEQUENCE_LIMIT) {
      this.id = Math.max(this.id + 1, Date.now());
      this.letters = new RangeSet(this.#unsettled());
      this.state = 'unsaved';
      this.#journal.put(this.#key, { id: this.id, letters: [...this.letters] });
    }
    if (this.state !== 'unsaved') return;
    this.state = 'saving';
    this.#journal.save().then(
      () => this.#start(),
      () => {
        this.state = 'unsaved';
        onFailure();
      },
    );
  }

  discard(): void {
    this.#journal.delete(this.#key);
  }

  #start(): void {
    this.state = 'started';
    if (this.#group.endedBy) return;
    for (const [from, to] of this.letters) {
      // A lane queues only what it takes for settled.
      this.#lane.progress.settle(from, to);
      for (let id = from; id < to; id++) this.#lane.reopen(id);
    }
    this.#group.station.changed();
  }

  #unsettled(): Range[] {
    return [...this.#lane.progress.settled.gaps(1, SEQUENCE_LIMIT)];
  }
}
