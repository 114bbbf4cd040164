import { sumOf } from '../../support/collections.js';
import type { RingstationError } from '../../support/errors.js';
import type { RangeSet } from '../../support/range-set.js';
import type { ThreadServices } from '../authority.js';
import type { HopOutput } from '../protocol.js';

export interface PieceContents {
  partition: number;
  /** The acked messages. Others between them have become dead letters. */
  acked: RangeSet;
  outputs: HopOutput[];
  /** Called once the outputs are confirmed and the messages settled. */
  done: () => void;
}

/** What one lease of a hop came to, on its way into the destinations. */
export abstract class Piece {
  readonly partition: number;
  readonly acked: RangeSet;
  readonly first: number;
  readonly end: number;
  readonly sizeBytes: number;
  readonly done: () => void;
  /** Those that are not wholly appended. */
  protected readonly outputs: HopOutput[];

  constructor({ partition, acked, outputs, done }: PieceContents) {
    const ranges = [...acked];
    this.partition = partition;
    this.acked = acked;
    this.first = ranges[0]![0];
    this.end = ranges.at(-1)![1];
    this.sizeBytes = sumOf(outputs, ({ frame }) => frame.length);
    this.done = done;
    this.outputs = outputs;
  }

  /** Whether it was made for a station that has been destroyed. One of the same name may have other partitions. */
  isStale(services: ThreadServices): boolean {
    return this.outputs.some(({ station }) => !services.stationWithHandle(station));
  }

  /** Appends as much as there is room for, and returns whether that was all. A full destination calls back. */
  abstract append(isSink: boolean): boolean;

  /** Calls back once every destination has confirmed. One that has been destroyed meanwhile took its copies with it. */
  abstract afterCommit(callback: (error: RingstationError | undefined) => void): void;
}
