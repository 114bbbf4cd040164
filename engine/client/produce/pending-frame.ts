import { firstIndexWhere } from '../../support/collections.js';
import type { RingstationError } from '../../support/errors.js';
import { RangeSet, type Range } from '../../support/range-set.js';
import type { Confirmation } from './confirmation.js';
import type { RowPromises } from './row-promises.js';

/** The `timeoutMs` of a frame whose messages nobody awaits. */
export const UNAWAITED = -1;

export interface PendingFrameOwner {
  /** Some of the frame's messages failed, and had no confirmation to tell. */
  readonly options: { onFailure(error: RingstationError): void };
  finished(pending: PendingFrame): void;
}

/** Rows that one confirmation waits for, and whose tags are their numbers plus `tagOffset`. */
interface Waiter {
  readonly confirmation: Confirmation;
  readonly tagOffset: number;
  readonly fromRow: number;
  toRow: number;
}

/** The messages of one frame, from staging until each has its outcome. They all wait equally long. */
export class PendingFrame {
  readonly ticket: number;
  readonly partition: number;
  readonly timeoutMs: number;
  count = 0;
  expiresAtMs = Infinity;
  /** Set once the frame is in the ring. */
  isSent = false;
  /** Set once it has expired in the ring, and only the serving thread's verdict is awaited. */
  isLate = false;
  promises: RowPromises | undefined;
  readonly #owner: PendingFrameOwner;
  /** In order of row. */
  #waiters: Waiter[] = [];
  #lastWaiter: Waiter | undefined;
  /** The rows that have an outcome. The serving thread refuses at once and confirms later, so they come in any order. */
  readonly #decided: Range[] = [];
  #decidedCount = 0;

  constructor(owner: PendingFrameOwner, ticket: number, partition: number, timeoutMs: number) {
    this.#owner = owner;
    this.ticket = ticket;
    this.partition = partition;
    this.timeoutMs = timeoutMs;
  }

  get hasSeveralCallers(): boolean {
    return this.#waiters.length > 1 || (this.promises?.count ?? 0) > 1;
  }

  add(confirmation: Confirmation | undefined, tag: number, count = 1): void {
    const row = this.count;
    this.count += count;
    if (!confirmation) return;
    const last = this.#lastWaiter;
    if (last?.confirmation === confirmation && last.tagOffset === tag - row) last.toRow += count;
    else
      this.#waiters.push(
        (this.#lastWaiter = { confirmation, tagOffset: tag - row, fromRow: row, toRow: row + count }),
      );
  }

  stored(fromRow: number, toRow: number, sequence: number): void {
    this.#visit(fromRow, toRow, ({ confirmation, tagOffset }, row, count) =>
      confirmation.confirm(
        tagOffset + row,
        count,
        this.partition,
        sequence && sequence + row - fromRow,
        false,
      ),
    );
    this.#decide(fromRow, toRow);
  }

  storedEach(fromRow: number, sequences: number[], duplicateIn: number[]): void {
    this.#visit(fromRow, fromRow + sequences.length, ({ confirmation, tagOffset }, firstRow, count) => {
      for (let row = firstRow; row < firstRow + count; row++) {
        const original = duplicateIn[row - fromRow]!;
        confirmation.confirm(
          tagOffset + row,
          1,
          original || this.partition,
          sequences[row - fromRow]!,
          original > 0,
        );
      }
    });
    this.#decide(fromRow, fromRow + sequences.length);
  }

  refused(fromRow: number, toRow: number, error: RingstationError): void {
    this.#fail(fromRow, toRow, error);
    this.#decide(fromRow, toRow);
  }

  /** Fails whatever has no outcome yet, and expects to hear no more. */
  abandon(error: RingstationError): void {
    this.stopWaiting(error);
    this.#owner.finished(this);
  }

  /** Fails those who still wait. The frame itself goes on. */
  stopWaiting(error: RingstationError): void {
    for (const [fromRow, toRow] of new RangeSet(this.#decided).gaps(0, this.count))
      this.#fail(fromRow, toRow, error);
    this.#waiters = [];
    this.expiresAtMs = Infinity;
  }

  #fail(fromRow: number, toRow: number, error: RingstationError): void {
    if (this.timeoutMs === UNAWAITED) this.#owner.options.onFailure(error);
    this.#visit(fromRow, toRow, ({ confirmation, tagOffset }, row, count) =>
      confirmation.fail(tagOffset + row, count, error),
    );
  }

  #visit(fromRow: number, toRow: number, visit: (waiter: Waiter, row: number, count: number) => void): void {
    const waiters = this.#waiters;
    let index = firstIndexWhere(waiters.length, (at) => waiters[at]!.toRow > fromRow);
    for (let waiter; (waiter = waiters[index]) && waiter.fromRow < toRow; index++) {
      const row = Math.max(fromRow, waiter.fromRow);
      visit(waiter, row, Math.min(toRow, waiter.toRow) - row);
    }
  }

  #decide(fromRow: number, toRow: number): void {
    if ((this.#decidedCount += toRow - fromRow) === this.count) this.#owner.finished(this);
    else this.#decided.push([fromRow, toRow]);
  }
}
