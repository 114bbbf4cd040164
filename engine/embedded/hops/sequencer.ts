import type { Lane } from '../../group/lane.js';
import { Alarm } from '../../support/alarm.js';
import { sumOf } from '../../support/collections.js';
import { messageOf } from '../../support/errors.js';
import type { RangeSet } from '../../support/range-set.js';
import type { Group } from '../dispatch/group.js';
import { RESENT } from '../protocol.js';
import type { StationStore } from '../station/station-store.js';
import type { PendingOutput } from './outputs.js';

/** What one lease of a hop came to. */
export interface Piece {
  readonly partition: number;
  /** The acked messages. Others between them have become dead letters. */
  readonly acked: RangeSet;
  readonly end: number;
  readonly outputs: PendingOutput[];
  /** Called once the outputs are confirmed and the messages settled. */
  done(): void;
}

interface Line {
  /** In order of sequence. */
  readonly pieces: Piece[];
  /** Every message before this is settled, or has its outputs appended. */
  appendedEnd: number;
  /** How many of the first piece's outputs are appended, and where. */
  appendedOutputs: number;
  destinations: Set<StationStore>;
}

/** Past this much output in waiting, a hop takes no new messages. */
const MAX_WAITING_BYTES = 16 * 1024 * 1024;
const RETRY_MS = 1000;

/**
 * Stores a hop's pieces in the order of their source, whatever order the threads finish them in. A piece also
 * waits for the dead letters before its end to be confirmed. A stamp in a destination therefore proves that
 * everything before it has been dealt with, even if a function would decide otherwise when it is replayed.
 */
export class Sequencer {
  /** Why the first piece of some line cannot be stored. */
  error: string | undefined;
  /** Pieces whose outputs are appended and not yet confirmed. */
  committingCount = 0;
  readonly #group: Group;
  readonly #isSink: boolean;
  readonly #lines = new Map<number, Line>();
  readonly #alarm = new Alarm(() => this.#group.station.changed());
  #waitingBytes = 0;
  #retryAtMs = 0;

  constructor(group: Group, isSink: boolean) {
    this.#group = group;
    this.#isSink = isSink;
  }

  get isBacklogged(): boolean {
    return this.#waitingBytes > MAX_WAITING_BYTES;
  }

  /** The end of the partition's last piece in waiting. */
  waitingEnd(partition: number): number {
    return this.#lines.get(partition)?.pieces.at(-1)?.end ?? 1;
  }

  add(piece: Piece): void {
    if (!this.#lines.has(piece.partition)) {
      this.#lines.set(piece.partition, {
        pieces: [],
        appendedEnd: 1,
        appendedOutputs: 0,
        destinations: new Set(),
      });
    }
    const { pieces } = this.#lines.get(piece.partition)!;
    // Resent letters come in no order, and are stored as they come.
    pieces.splice(
      piece.partition === RESENT ? pieces.length : pieces.findLastIndex(({ end }) => end < piece.end) + 1,
      0,
      piece,
    );
    this.#waitingBytes += sizeOf(piece);
  }

  advance(): void {
    if (performance.now() < this.#retryAtMs)
      return void this.#alarm.ringWithin(this.#retryAtMs - performance.now());
    try {
      for (const [partition, line] of this.#lines) {
        const lane = this.#group.laneOf(partition);
        while (line.pieces.length > 0 && this.#isNext(lane, line) && this.#append(line))
          this.#commit(lane, line);
      }
      if (this.#retryAtMs > 0) [this.error, this.#retryAtMs] = [undefined, 0];
    } catch (error) {
      this.#fail(error);
      this.#retryAtMs = performance.now() + RETRY_MS;
      this.#alarm.ringWithin(RETRY_MS);
    }
  }

  end(): void {
    this.#alarm.cancel();
    this.#lines.clear();
  }

  #isNext({ progress }: Lane, { pieces, appendedEnd }: Line): boolean {
    const { partition, acked, end } = pieces[0]!;
    if (partition === RESENT) return true;
    for (const [from, to] of progress.settled.gaps(appendedEnd, end))
      if (!acked.covers(from, to)) return false;
    return true;
  }

  /** Returns false if a destination is full. It calls back when it has changed. */
  #append(line: Line): boolean {
    const { station } = this.#group;
    if (!this.#isSink && !station.capacity.hasRoomForFunctionOutput()) return false;
    for (let output; (output = line.pieces[0]!.outputs[line.appendedOutputs]); line.appendedOutputs++) {
      const destination = station.services.stationNamed(output.stationName);
      line.destinations.add(destination);
      if (output.appendTo(destination, this.#isSink ? station : undefined)) continue;
      destination.admission.holdUp(station);
      return false;
    }
    return true;
  }

  #commit(lane: Lane, line: Line): void {
    const piece = line.pieces.shift()!;
    const { destinations } = line;
    line.appendedEnd = piece.end;
    line.appendedOutputs = 0;
    line.destinations = new Set();
    this.committingCount++;
    let unconfirmed = destinations.size + 1;
    let isStored = true;
    const confirmed = (): void => {
      if (--unconfirmed > 0) return;
      this.committingCount--;
      this.#group.station.changed();
      if (!isStored) return;
      this.#waitingBytes -= sizeOf(piece);
      for (const [from, to] of piece.acked) lane.settle(from, to);
      piece.done();
    };
    for (const { committer } of destinations) {
      committer.afterCommit((error) => {
        if (error && error.code !== 'STATION_DESTROYED') {
          isStored = false;
          this.#fail(error);
        }
        confirmed();
      });
    }
    confirmed();
  }

  #fail(error: unknown): void {
    this.error = messageOf(error);
    if (!this.#group.endedBy) this.#group.station.warn('hop', `Messages are held back: ${this.error}`);
  }
}

const sizeOf = ({ outputs }: Piece): number => sumOf(outputs, ({ sizeBytes }) => sizeBytes);
