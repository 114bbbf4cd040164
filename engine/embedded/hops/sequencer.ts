import type { Lane } from '../../group/lane.js';
import { SEQUENCE_LIMIT } from '../../group/progress.js';
import { Alarm } from '../../support/alarm.js';
import { messageOf } from '../../support/errors.js';
import { type Range, RangeSet } from '../../support/range-set.js';
import type { Group } from '../dispatch/group.js';
import { RESENT } from '../protocol.js';
import type { Piece } from './piece.js';

interface Line {
  readonly lane: Lane;
  /** In order of sequence. */
  readonly pieces: Piece[];
  /** Every message before this is settled, or has its outputs appended. */
  appendedEnd: number;
}

/** Past this much output in waiting, a hop takes no new messages. */
const MAX_WAITING_BYTES = 16 * 1024 * 1024;
const STALL_MS = 1000;

/**
 * The dead letters that a hop is taking again. Letters are resent in any order, and a stamp can only say "up to
 * here". So they go in rounds: a round is saved before it starts, takes its letters in order, and names itself in
 * their stamps. Letters that are resent meanwhile are unsettled, but stay out of the queue until the next round.
 */
export class Round {
  /** The time at which it was formed, which no other round of this hop has. */
  id: number;
  /** Its letters, from the first that is not settled. */
  letters: RangeSet;
  state: 'unsaved' | 'saving' | 'started' = 'started';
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

  /** Starts the next round once this one is over. */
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

/**
 * Stores a hop's pieces in the order of their source, whatever order the threads finish them in. A piece also
 * waits for the dead letters before its end to be confirmed. A stamp in a destination therefore proves that
 * everything before it has been dealt with, even if a function would decide otherwise when it is replayed.
 */
export class Sequencer {
  /** Why it stalled last, until a piece has been stored again. */
  error: string | undefined;
  /** After a failure, the hop rests for a moment. */
  isStalled = false;
  /** Pieces whose outputs are appended and not yet confirmed. */
  committingCount = 0;
  readonly round: Round;
  readonly #group: Group;
  readonly #isSink: boolean;
  readonly #lines = new Map<number, Line>();
  readonly #alarm = new Alarm(() => {
    this.isStalled = false;
    this.#group.station.changed();
  });
  #waitingBytes = 0;

  constructor(group: Group, isSink: boolean) {
    this.#group = group;
    this.#isSink = isSink;
    this.round = new Round(group);
  }

  get isBacklogged(): boolean {
    return this.#waitingBytes > MAX_WAITING_BYTES;
  }

  /** The end of the partition's last piece in waiting. */
  waitingEnd(partition: number): number {
    return this.#lines.get(partition)?.pieces.at(-1)?.end ?? 1;
  }

  add(piece: Piece): void {
    const { partition } = piece;
    if (!this.#lines.has(partition))
      this.#lines.set(partition, { lane: this.#group.laneOf(partition), pieces: [], appendedEnd: 1 });
    const { pieces } = this.#lines.get(partition)!;
    pieces.splice(pieces.findLastIndex(({ end }) => end < piece.end) + 1, 0, piece);
    this.#waitingBytes += piece.sizeBytes;
  }

  advance(): void {
    if (this.isStalled) return;
    const { station } = this.#group;
    this.round.advance(() => this.stall());
    try {
      for (const [partition, line] of this.#lines) {
        // Resent letters are leased one piece at a time, so a piece must give way to a retry before it.
        if (partition === RESENT && line.pieces[0] && line.lane.readyCount(line.pieces[0].first, 1) > 0)
          this.#redo(line, line.pieces.shift()!);
        for (let piece; (piece = line.pieces[0]) && this.#isNext(line, piece);) {
          if (piece.isStale(station.services)) this.#redo(line, line.pieces.shift()!);
          else if (piece.append(station, this.#isSink)) this.#commit(line, line.pieces.shift()!);
          else break;
        }
      }
    } catch (error) {
      this.stall(error);
    }
  }

  /** Has the waiting pieces made again. The stamps keep what they have appended from being doubled. */
  redoAll(): void {
    for (const line of this.#lines.values())
      for (const piece of line.pieces.splice(0)) this.#redo(line, piece);
  }

  stall(error?: unknown): void {
    if (this.#group.endedBy) return;
    this.isStalled = true;
    this.#alarm.ringWithin(STALL_MS);
    if (error === undefined) return;
    this.error = messageOf(error);
    this.#group.station.warn('hop', `Messages are held back: ${this.error}`);
  }

  end(): void {
    this.#alarm.cancel();
    this.#lines.clear();
  }

  #isNext({ lane, appendedEnd }: Line, { partition, acked, first, end }: Piece): boolean {
    const before: Iterable<Range> =
      partition === RESENT ? this.round.letters.within(1, end) : [[appendedEnd, end]];
    for (const range of before)
      for (const [from, to] of lane.progress.settled.gaps(...range))
        if (!acked.covers(from, to)) return false;
    // Retention settles even messages that are leased, and their outputs are still to come.
    for (const lease of this.#group.leases)
      if (lease.partition === partition && lease.run.first < first && lease.startedCount > 0) return false;
    return true;
  }

  #commit(line: Line, piece: Piece): void {
    line.appendedEnd = piece.end;
    this.committingCount++;
    piece.afterCommit((error) => {
      this.committingCount--;
      if (error) {
        this.#redo(line, piece);
        return this.stall(error);
      }
      this.error = undefined;
      this.#waitingBytes -= piece.sizeBytes;
      for (const [from, to] of piece.acked) line.lane.settle(from, to);
      piece.done();
      this.#group.station.changed();
    });
  }

  #redo(line: Line, piece: Piece): void {
    this.#waitingBytes -= piece.sizeBytes;
    line.appendedEnd = Math.min(line.appendedEnd, piece.first);
    for (const [from, to] of piece.acked) this.#group.countMissed(line.lane.giveBack(from, to), 'expired');
    this.#group.station.changed();
  }
}
