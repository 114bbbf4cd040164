import type { Confirmation } from '../../backend/producing.js';
import type { RingstationError } from '../../support/errors.js';

/** The `timeoutMs` of a parcel whose messages nobody awaits. */
export const UNAWAITED = -1;

export interface ParcelOwner {
  /** Some of the parcel's messages failed, and had no confirmation to tell. */
  failedUnawaited(error: RingstationError): void;
  finished(parcel: Parcel): void;
}

/** The messages of one frame, from staging until each has its outcome. They all wait equally long. */
export class Parcel {
  readonly ticket: number;
  readonly partition: number;
  readonly timeoutMs: number;
  count = 0;
  expiresAtMs = Infinity;
  /** Set once the frame is in the ring. */
  isSent = false;
  readonly #owner: ParcelOwner;
  #confirmations: (Confirmation | undefined)[] = [];
  readonly #tags: number[] = [];
  #decidedCount = 0;

  constructor(owner: ParcelOwner, ticket: number, partition: number, timeoutMs: number) {
    this.#owner = owner;
    this.ticket = ticket;
    this.partition = partition;
    this.timeoutMs = timeoutMs;
  }

  add(confirmation: Confirmation | undefined, tag: number): void {
    this.count++;
    if (!confirmation) return;
    this.#confirmations.push(confirmation);
    this.#tags.push(tag);
  }

  stored(fromRow: number, toRow: number, sequence: number): void {
    for (let row = fromRow; row < Math.min(toRow, this.#confirmations.length); row++) {
      this.#take(row)?.confirm(this.#tags[row]!, this.partition, sequence && sequence + row - fromRow, false);
    }
    this.#decided(toRow - fromRow);
  }

  sifted(fromRow: number, sequences: number[], duplicateIn: number[]): void {
    sequences.forEach((sequence, index) => {
      const original = duplicateIn[index]!;
      this.#take(fromRow + index)?.confirm(
        this.#tags[fromRow + index]!,
        original || this.partition,
        sequence,
        original > 0,
      );
    });
    this.#decided(sequences.length);
  }

  refused(fromRow: number, toRow: number, error: RingstationError): void {
    if (this.timeoutMs === UNAWAITED) this.#owner.failedUnawaited(error);
    else for (let row = fromRow; row < toRow; row++) this.#take(row)?.fail(this.#tags[row]!, error);
    this.#decided(toRow - fromRow);
  }

  /** Fails whatever has no outcome yet, and expects to hear no more. */
  abandon(error: RingstationError): void {
    this.#decidedCount = 0;
    this.refused(0, this.count, error);
  }

  /** Fails those who still wait. The frame itself goes on. */
  stopWaiting(error: RingstationError): void {
    this.#confirmations.forEach((confirmation, row) => confirmation?.fail(this.#tags[row]!, error));
    this.#confirmations = [];
    this.expiresAtMs = Infinity;
  }

  #take(row: number): Confirmation | undefined {
    const confirmation = this.#confirmations[row];
    if (confirmation) this.#confirmations[row] = undefined;
    return confirmation;
  }

  #decided(count: number): void {
    if ((this.#decidedCount += count) === this.count) this.#owner.finished(this);
  }
}
