import type { Lane } from '../../group/lane.js';
import { Alarm } from '../../support/alarm.js';
import { messageOf } from '../../support/errors.js';
import type { Range, RangeSet } from '../../support/range-set.js';
import type { DispatchedGroup } from '../dispatch/dispatched-group.js';
import { RESENT } from '../protocol.js';
import type { Piece } from './piece.js';

/** The resent letters that a hop is taking now, where it takes them in rounds. */
export interface ResendRound {
  readonly letters: RangeSet;
  readonly state: 'unsaved' | 'saving' | 'started';
  /** Starts the next round once this one is over. */
  advance(onFailure: () => void): void;
  discard(): void;
}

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
  /** While above 0, nothing is appended. */
  holdCount = 0;
  readonly round: ResendRound | undefined;
  readonly #group: DispatchedGroup;
  readonly #isSink: boolean;
  readonly #lines = new Map<number, Line>();
  readonly #alarm = new Alarm(() => {
    this.isStalled = false;
    this.#group.station.changed();
  });
  #waitingBytes = 0;

  constructor(group: DispatchedGroup, isSink: boolean) {
    this.#group = group;
    this.#isSink = isSink;
    this.round = group.openRound();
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
    if (this.isStalled || this.holdCount > 0) return;
    const { station } = this.#group;
    this.round?.advance(() => this.stall());
    try {
      for (const [partition, line] of this.#lines) {
        // Resent letters are leased one piece at a time, so a piece must give way to a retry before it.
        if (partition === RESENT && line.pieces[0] && line.lane.readyCount(line.pieces[0].first, 1) > 0)
          this.#redo(line, line.pieces.shift()!);
        for (let piece; (piece = line.pieces[0]) && this.#isNext(line, piece);) {
          if (piece.isStale(station.services)) this.#redo(line, line.pieces.shift()!);
          else if (piece.append(this.#isSink)) this.#commit(line, line.pieces.shift()!);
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

  /** The partition's messages are gone, and their outputs go with them. */
  discard(partition: number): void {
    for (const lease of this.#group.leases) if (lease.partition === partition) lease.discard();
    const line = this.#lines.get(partition);
    for (const { sizeBytes, acked } of line?.pieces.splice(0) ?? []) {
      this.#waitingBytes -= sizeBytes;
      for (const [from, to] of acked) line!.lane.settle(from, to);
    }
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
      partition === RESENT && this.round ? this.round.letters.within(1, end) : [[appendedEnd, end]];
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
    for (const [from, to] of piece.acked) this.#group.countMissed(line.lane.giveBack(from, to));
    this.#group.station.changed();
  }
}
