import { randomBytes } from 'node:crypto';
import { RingstationError } from '../../../support/errors.js';
import { Deferred } from '../../../support/promises.js';
import type { PlainMessage } from '../server/plain-message.js';
import { asUncertain } from '../server/refusals.js';

export interface Terms {
  /** On the steady clock. */
  readonly expiresAtMs: number;
  /** Whether a full stream refuses the messages, instead of holding them up. */
  readonly rejectsWhenFull: boolean;
}

export const PATIENT: Terms = { expiresAtMs: Infinity, rejectsWhenFull: false };

interface Batch {
  readonly terms: Terms;
  readonly results: PublishResult[];
  readonly done: Deferred<PublishResult[]>;
  undecided: number;
}

export interface Entry {
  readonly subject: string;
  readonly message: PlainMessage;
  readonly batch: Batch;
  readonly index: number;
  readonly order: number;
  /** It was sent, and no answer came. A duplicate of it is then taken to be itself. */
  wasUnanswered: boolean;
  mayBeStored: boolean;
}

const ID_PREFIX = randomBytes(8).toString('base64url');
let lastOrder = 0;

const idFor = (order: number): string => ID_PREFIX + order.toString(36);

/** A publisher's messages from when they are given to it until they have a result, in the order that they must go. */
export class Backlog {
  /** Both include the messages that have been taken. */
  count = 0;
  sizeBytes = 0;
  readonly #onBatchDone: () => void;
  #queue: Entry[] = [];
  #head = 0;
  #failed: Entry[] = [];

  constructor(onBatchDone: () => void) {
    this.#onBatchDone = onBatchDone;
  }

  get next(): Entry | undefined {
    return this.#queue[this.#head];
  }

  get hasFailures(): boolean {
    return this.#failed.length > 0;
  }

  /** Gives an id to each message that has none. */
  add(subject: string, messages: PlainMessage[], terms: Terms): Promise<PublishResult[]> {
    const batch: Batch = { terms, results: [], done: new Deferred(), undecided: messages.length };
    messages.forEach((message, index) => {
      const order = ++lastOrder;
      message.id ||= idFor(order);
      this.#queue.push({ subject, message, batch, index, order, wasUnanswered: false, mayBeStored: false });
      this.sizeBytes += message.data.length;
    });
    this.count += messages.length;
    return batch.done.promise;
  }

  /** The caller must later `decide` or `fail` the entry that was `next`. */
  takeNext(): void {
    if (2 * ++this.#head < this.#queue.length) return;
    this.#queue = this.#queue.slice(this.#head);
    this.#head = 0;
  }

  /** A 2.10 cluster blocks the id of a message that it has refused. One that was given here can be replaced. */
  renewId({ message, mayBeStored }: Entry): void {
    if (!mayBeStored && message.id.startsWith(ID_PREFIX)) message.id = idFor(++lastOrder);
  }

  /** Keeps it for the next `requeue`. */
  fail(entry: Entry): void {
    this.#failed.push(entry);
  }

  /** Puts the failed messages back in front, and decides every waiting one that has an error. */
  requeue(errorOf: (entry: Entry) => RingstationError | undefined): void {
    const waiting = [...this.#failed.toSorted((a, b) => a.order - b.order), ...this.#queue.slice(this.#head)];
    [this.#failed, this.#queue, this.#head] = [[], [], 0];
    for (const entry of waiting) {
      const error = errorOf(entry);
      if (error) this.decide(entry, error);
      else this.#queue.push(entry);
    }
  }

  /** A refusal says nothing about the message's earlier tries. */
  decide({ batch, index, message, mayBeStored }: Entry, result: PublishResult): void {
    this.count--;
    this.sizeBytes -= message.data.length;
    batch.results[index] = mayBeStored && result instanceof RingstationError ? asUncertain(result) : result;
    if (--batch.undecided > 0) return;
    batch.done.resolve(batch.results);
    this.#onBatchDone();
  }
}

export interface Confirmed {
  sequence: number;
  duplicate: boolean;
}

/** What became of a message that was sent. */
export type PublishResult = Confirmed | RingstationError;

/** Throws the first error among them. */
export function allConfirmed(results: PublishResult[]): Confirmed[] {
  return results.map((result) => {
    if (result instanceof RingstationError) throw result;
    return result;
  });
}
