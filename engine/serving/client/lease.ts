import type { Transfer } from '../../backend/pipeline.js';
import type { Lease, Setback } from '../../backend/receiving.js';
import { FrameRows } from '../../frame/frame-rows.js';
import type { Frame } from '../../frame/frame.js';
import { sequenceAt } from '../../group/run.js';
import { firstIndexWhere } from '../../support/collections.js';
import { timers } from '../../support/timers.js';
import { cardAt, CURSOR, ON_CPU, STOPPED } from '../card.js';
import type { LeaseTerms } from '../lease-terms.js';
import type { Link } from './link.js';
import { FrameTransfer } from './transfer.js';

/** A hop whose outputs are much larger than its inputs ends a lease early, at this size. */
const MAX_TRANSFER_BYTES = 8 * 1024 * 1024;

/** The holder's side of a lease: its messages, copied out, and the card that it shares with the serving thread. */
export class CardLease implements Lease {
  readonly #link: Link;
  readonly #terms: LeaseTerms;
  readonly #frames: Frame[];
  readonly #words: Int32Array;
  readonly #acks: Uint8Array;
  /** Fewer than were leased, if the last of them could not be read. */
  #count: number;
  #next = 0;
  #frameIndex = 0;
  #isLookScheduled = false;
  #isClosed = false;
  #transfer: FrameTransfer | undefined;
  readonly serial: boolean;
  readonly keepsOverdue: boolean;
  rows: FrameRows;
  row = 0;

  constructor(link: Link, terms: LeaseTerms, frames: Frame[]) {
    const { words, acks } = cardAt(link.cardSlabs[terms.cardSlab]!, terms.cardOffset, terms.count);
    this.serial = terms.serial;
    this.keepsOverdue = terms.keepsOverdue;
    this.rows = new FrameRows(frames[0]!, terms.partition);
    this.#link = link;
    this.#terms = terms;
    this.#frames = frames;
    this.#words = words;
    this.#acks = acks;
    this.#count = firstIndexWhere(terms.count, (index) => sequenceAt(terms, index) >= frames.at(-1)!.end);
  }

  get unstarted(): number {
    return Atomics.load(this.#words, CURSOR) & STOPPED ? 0 : this.#count - this.#next;
  }

  get isAtLastDelivery(): boolean {
    const { charged, lastCharge } = this.#terms;
    return charged !== undefined && (charged.get(this.#next) ?? 0) >= lastCharge;
  }

  start(): number {
    const index = this.#next;
    if (index >= this.#count) return -1;
    // Races only with the serving thread's revocation, and exactly one of the two gets the message.
    if (Atomics.add(this.#words, CURSOR, 1) !== index) {
      this.#count = index;
      return -1;
    }
    this.#next++;
    const sequence = sequenceAt(this.#terms, index);
    if (sequence >= this.rows.frame.end) this.#moveTo(sequence);
    this.row = sequence - this.rows.frame.sequence;
    return index;
  }

  stop(): void {
    if (this.#next === this.#terms.count || this.#isClosed) return;
    this.#count = this.#next;
    Atomics.or(this.#words, CURSOR, STOPPED);
    this.#look();
  }

  deliveryCount(index: number): number {
    return (this.#terms.charged?.get(index) ?? 0) + 1;
  }

  ack(index: number): void {
    this.#acks[index] = 1;
    if (!this.#isLookScheduled) this.#look();
  }

  ackLate(index: number): void {
    this.#link.channel.tell('ackLate', this.#terms.id, index);
  }

  fail(index: number, setback: Setback): void {
    this.#link.channel.tell('fail', this.#terms.id, index, setback);
  }

  transfer(): Transfer {
    const transfer = (this.#transfer ??= new FrameTransfer(this.#terms.stampSource!));
    transfer.moveTo(this.rows.frame, this.row);
    if (transfer.sizeBytes > MAX_TRANSFER_BYTES) this.stop();
    return transfer;
  }

  extend(index: number): void {
    // At once, because the caller may be a synchronous handler that goes on for a long time.
    this.#link.channel.tell('extend', this.#terms.id, index);
    this.#link.channel.flush();
  }

  setOnCpu(onCpu: boolean): void {
    if (!this.#isClosed) this.#words[ON_CPU] = onCpu ? 1 : 0;
  }

  close(): void {
    this.#isClosed = true;
    this.#link.leases.delete(this.#terms.id);
    const result = this.#transfer?.finish();
    for (const { frame } of result?.outputs ?? []) this.#link.channel.transfer(frame.buffer as ArrayBuffer);
    this.#link.channel.tell('closeLease', this.#terms.id, result);
  }

  #moveTo(sequence: number): void {
    while (this.#frames[this.#frameIndex]!.end <= sequence) this.#frameIndex++;
    this.rows = new FrameRows(this.#frames[this.#frameIndex]!, this.#terms.partition);
  }

  #look(): void {
    this.#isLookScheduled = true;
    timers.nextTick(() => {
      this.#isLookScheduled = false;
      if (!this.#isClosed) this.#link.channel.tell('look', this.#terms.id);
    });
  }
}
