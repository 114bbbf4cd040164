import { copyInto } from '../support/bytes.js';
import { ARMED, RESERVED, COMMITTED, endOf, GATE, HEAD, RingLayout, TAIL } from './layout.js';

export interface Reservation {
  readonly index: number;
  readonly end: number;
  readonly offset: number;
}

/** One thread's way to write records. It never waits: a full ring is the caller's to deal with. */
export class RingProducer {
  readonly #ring: RingLayout;
  readonly #owner: number;

  constructor(memory: SharedArrayBuffer, owner: number) {
    this.#ring = new RingLayout(memory);
    this.#owner = owner;
  }

  /** Half the ring: such a record fits an empty ring wherever the last one ended. */
  get maxRecordBytes(): number {
    return this.#ring.capacityBytes / 2;
  }

  get isGated(): boolean {
    return Atomics.load(this.#ring.words, GATE) === 1;
  }

  /** `sizeBytes` is a positive multiple of 8. Undefined when the ring has no room. */
  reserve(sizeBytes: number): Reservation | undefined {
    const ring = this.#ring;
    for (;;) {
      const index = Atomics.load(ring.words, HEAD);
      const seen = ring.load(index);
      const previousEnd = endOf(ring.load(index - 1));
      const { released } = ring;
      const tail = Atomics.load(ring.words, TAIL);
      // While the head stands still, no later reservation exists, so the loads above belong to `index`.
      if (Atomics.load(ring.words, HEAD) !== index) continue;
      if (ring.describes(seen, index)) {
        this.#movePast(index);
        continue;
      }

      const start = previousEnd + ring.paddingBefore(previousEnd, sizeBytes);
      const end = start + sizeBytes;
      if (((index - tail) | 0) >= ring.slots - 1 || ((end - released) | 0) > ring.capacityBytes)
        return undefined;
      // The reservation: from here the record has an owner and a length, even if this thread dies now.
      if (!ring.swap(index, seen, ring.describe(index, end, this.#owner, RESERVED))) continue;
      // Precedes every write to the data, so a reader that sees those writes also sees this reservation.
      this.#movePast(index);
      return { index, end, offset: ring.offsetOf(start) };
    }
  }

  /** Fills the reservation from its start. Returns true if later records are waiting behind it. */
  commit(reservation: Reservation, bytes: Uint8Array): boolean {
    const ring = this.#ring;
    copyInto(ring.data, reservation.offset, bytes);
    // Publishes the record: whoever sees this state also sees every byte written above.
    ring.store(reservation.index, ring.describe(reservation.index, reservation.end, this.#owner, COMMITTED));
    return Atomics.load(ring.words, HEAD) !== ((reservation.index + 1) | 0);
  }

  /** Call after committing. Returns true if the drainer sleeps, and this caller must wake it. */
  takeBell(): boolean {
    return Atomics.exchange(this.#ring.words, ARMED, 0) === 1;
  }

  #movePast(index: number): void {
    Atomics.compareExchange(this.#ring.words, HEAD, index, (index + 1) | 0);
  }
}
