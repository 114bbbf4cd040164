import { Card, CARD_HEADER_BYTES } from '../../../protocol/card.js';

export type PooledCard = Card & { readonly slab: number; readonly offset: number };

const SLAB_BYTES = 128 * 1024;
/** A cache line, so that two threads' cards never share one. */
const MIN_CARD_BYTES = 64;

export const MAX_LEASE_MESSAGES = SLAB_BYTES / 4 - CARD_HEADER_BYTES;

const sizeFor = (count: number): number =>
  Math.max(MIN_CARD_BYTES, 1 << (32 - Math.clz32(CARD_HEADER_BYTES + count - 1)));

/** The cards of one thread's leases, cut from slabs that the thread is sent once. */
export class CardPool {
  readonly #announce: (slab: SharedArrayBuffer) => void;
  readonly #slabs: SharedArrayBuffer[] = [];
  readonly #free = new Map<number, PooledCard[]>();
  #usedBytes = SLAB_BYTES;

  constructor(announce: (slab: SharedArrayBuffer) => void) {
    this.#announce = announce;
  }

  take(count: number): PooledCard {
    const sizeBytes = sizeFor(count);
    const card = this.#free.get(sizeBytes)?.pop() ?? this.#cut(sizeBytes);
    card.clear(count);
    return card;
  }

  /** Only once the client has closed the lease: until then it may still write to the card. */
  giveBack(card: PooledCard): void {
    const sizeBytes = CARD_HEADER_BYTES + card.acks.length;
    if (!this.#free.get(sizeBytes)?.push(card)) this.#free.set(sizeBytes, [card]);
  }

  #cut(sizeBytes: number): PooledCard {
    if (this.#usedBytes + sizeBytes > SLAB_BYTES) {
      this.#slabs.push(new SharedArrayBuffer(SLAB_BYTES));
      this.#announce(this.#slabs.at(-1)!);
      this.#usedBytes = 0;
    }
    const [slab, offset] = [this.#slabs.length - 1, this.#usedBytes];
    this.#usedBytes += sizeBytes;
    return Object.assign(new Card(this.#slabs[slab]!, offset, sizeBytes - CARD_HEADER_BYTES), {
      slab,
      offset,
    });
  }
}
