import type { Lease, Setback } from '../backend/receiving.js';
import { steadyMs } from '../support/clock.js';
import { RingstationError } from '../support/errors.js';
import { type Decode, Message, type Settler } from './message.js';

export interface TenureOwner {
  readonly decode: Decode;
  /** How many unsettled messages user code holds between ticks. */
  keptCount: number;
  keptSettled(): void;
  closed(tenure: Tenure): void;
}

/** One lease in a feed's hands: it makes the lease's messages, and closes it when the last is settled. */
export class Tenure implements Settler {
  readonly lease: Lease;
  startedCount = 0;
  unsettledCount = 0;
  #firstStartMs = 0;
  #deferredCount = 0;
  #allHandledAtMs: number | undefined;
  readonly #owner: TenureOwner;
  /** The messages that user code holds between ticks, by index from `#firstKept`. They come in order of index. */
  #kept: (Message<unknown> | undefined)[] = [];
  #firstKept = 0;
  #keptCount = 0;
  #isRetired = false;

  constructor(owner: TenureOwner, lease: Lease) {
    this.#owner = owner;
    this.lease = lease;
  }

  /** In a serial lease, the next message waits for those before it. */
  get isHeldUp(): boolean {
    return this.unsettledCount > 0 && this.lease.serial;
  }

  get decode(): Decode {
    return this.#owner.decode;
  }

  /** How long its handlers took, without the wait for what they produced. */
  get handlingMs(): number {
    return (this.#allHandledAtMs ?? steadyMs()) - this.#firstStartMs;
  }

  start(): Message<unknown> | undefined {
    const { lease } = this;
    const index = lease.start();
    if (index < 0) return undefined;
    if (this.startedCount++ === 0) this.#firstStartMs = steadyMs();
    this.#allHandledAtMs = undefined;
    this.unsettledCount++;
    return new Message(lease.rows, lease.row, this, index);
  }

  keep(index: number, message: Message<unknown>): void {
    if (this.#keptCount === 0) this.#firstKept = index;
    else if (this.#keptAt(index)) return;
    if (this.unsettledCount === 0) return;
    this.#kept[index - this.#firstKept] = message;
    this.#keptCount++;
    this.#owner.keptCount++;
  }

  /** No more will be started. */
  retire(): void {
    if (this.#isRetired) return;
    this.#isRetired = true;
    this.lease.stop();
    if (this.unsettledCount === 0) this.#close();
  }

  expire(indexes: number[]): void {
    const reason = new RingstationError(
      'DEADLINE_EXCEEDED',
      'The message was not settled within maxAckTimeMs.',
    );
    for (const index of indexes) this.#keptAt(index)?.expire(reason, this.lease.keepsOverdue);
  }

  /** Gives back what user code still holds, uncharged. */
  abandon(reason: RingstationError): void {
    const kept = this.#kept.filter((message) => message !== undefined);
    const wasOpen = !this.#isRetired || this.unsettledCount > 0;
    this.#isRetired = true;
    this.unsettledCount = 0;
    this.#kept = [];
    this.#keptCount = 0;
    this.#owner.keptCount -= kept.length;
    if (wasOpen) this.#close();
    for (const message of kept) message.abort(reason);
  }

  deliveryCount(index: number): number {
    return this.lease.deliveryCount(index);
  }

  ack(index: number): void {
    if (this.unsettledCount === 0) return;
    this.lease.ack(index);
    this.#settled(index);
  }

  ackLate(index: number): void {
    this.lease.ackLate(index);
  }

  ackDeferred(change: 1 | -1): void {
    if ((this.#deferredCount += change) === this.unsettledCount && change > 0 && this.lease.unstarted === 0)
      this.#allHandledAtMs = steadyMs();
  }

  fail(index: number, setback: Setback): void {
    if (this.unsettledCount === 0) return;
    if (this.lease.serial && setback.kind !== 'dead') this.lease.stop();
    this.lease.fail(index, setback);
    this.#settled(index);
  }

  extend(index: number): void {
    this.lease.extend(index);
  }

  #settled(index: number): void {
    if (--this.unsettledCount === 0 && this.#isRetired) this.#close();
    if (this.#keptCount > 0) this.#release(index);
  }

  #keptAt(index: number): Message<unknown> | undefined {
    const at = index - this.#firstKept;
    return at >= 0 && at < this.#kept.length ? this.#kept[at] : undefined;
  }

  #release(index: number): void {
    if (!this.#keptAt(index)) return;
    this.#kept[index - this.#firstKept] = undefined;
    this.#keptCount--;
    this.#owner.keptCount--;
    this.#owner.keptSettled();
  }

  #close(): void {
    this.lease.close();
    this.#owner.closed(this);
  }
}
