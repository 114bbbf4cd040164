import type { Lane } from '../../group/lane.js';
import { SEQUENCE_LIMIT } from '../../group/progress.js';
import type { ResendRound } from '../../serving/hops/sequencer.js';
import { RESENT } from '../../serving/protocol.js';
import { type Range, RangeSet } from '../../support/range-set.js';
import type { Group } from '../groups/group.js';

/**
 * The dead letters that a hop is taking again. Letters are resent in any order, and a stamp can only say "up to
 * here". So they go in rounds: a round is saved before it starts, takes its letters in order, and names itself in
 * their stamps. Letters that are resent meanwhile are unsettled, but stay out of the queue until the next round.
 */
export class Round implements ResendRound {
  /** The time at which it was formed, which no other round of this hop has. */
  id: number;
  /** Its letters, from the first that is not settled. */
  letters: RangeSet;
  state: ResendRound['state'] = 'started';
  readonly #group: Group;
  readonly #lane: Lane;
  readonly #key: string;

  constructor(group: Group) {
    this.#group = group;
    this.#lane = group.laneOf(RESENT);
    this.#key = `round/${group.name}`;
    const [saved] = group.station.shelf.records(this.#key) as { id: number; letters: Range[] }[];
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
    const { station } = this.#group;
    for (let range; (range = this.letters.rangeFrom(1)) && progress.settled.covers(...range);)
      this.letters.remove(...range);
    if (this.letters.size === 0 && progress.floor < SEQUENCE_LIMIT) {
      this.id = Math.max(this.id + 1, Date.now());
      this.letters = new RangeSet(this.#unsettled());
      this.state = 'unsaved';
      station.shelf.put(this.#key, { id: this.id, letters: [...this.letters] });
    }
    if (this.state !== 'unsaved') return;
    this.state = 'saving';
    station.shelf.save().then(
      () => this.#start(),
      () => {
        this.state = 'unsaved';
        onFailure();
      },
    );
  }

  discard(): void {
    this.#group.station.shelf.delete(this.#key);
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
