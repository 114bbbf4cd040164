import {
  ARMED,
  COMMITTED,
  endOf,
  GATE,
  HEAD,
  ownerOf,
  RELEASED,
  RingLayout,
  stateOf,
  TAIL,
} from './layout.js';

export interface RingRecord {
  readonly owner: number;
  /** Counts bytes since the ring was made, and does not wrap. */
  readonly position: number;
  /** A view of the ring, valid until the record is released. */
  readonly bytes: Buffer;
}

/** Takes records in order and frees their space. A ring has exactly one drainer. */
export class RingDrainer {
  readonly #ring: RingLayout;
  #index: number;
  #position: number;

  constructor(memory: SharedArrayBuffer) {
    this.#ring = new RingLayout(memory);
    this.#index = Atomics.load(this.#ring.words, TAIL);
    this.#position = this.#ring.released;
  }

  /** The position up to which records have been freed. */
  get released(): number {
    return this.#position;
  }

  /** The oldest record, if it is committed. */
  peek(): RingRecord | undefined {
    const descriptor = this.#ring.load(this.#index);
    if (!this.#isCommitted(descriptor)) return undefined;
    const spanBytes = this.#spanOf(descriptor);
    const padding = this.#ring.paddingBefore(this.#position, spanBytes);
    const position = this.#position + padding;
    const offset = this.#ring.offsetOf(position);
    const bytes = this.#ring.data.subarray(offset, offset + spanBytes - padding);
    return { owner: ownerOf(descriptor), position, bytes };
  }

  /** The owner of the oldest record, if it is reserved and not committed. */
  get blockedBy(): number | undefined {
    const descriptor = this.#ring.load(this.#index);
    const isOpen = this.#ring.describes(descriptor, this.#index) && stateOf(descriptor) !== COMMITTED;
    return isOpen ? ownerOf(descriptor) : undefined;
  }

  /** Whether a record of `owner`, committed or not, is still to be released. */
  holdsRecordOf(owner: number): boolean {
    for (let index = this.#index; ; index = (index + 1) | 0) {
      const descriptor = this.#ring.load(index);
      if (!this.#ring.describes(descriptor, index)) return false;
      if (ownerOf(descriptor) === owner) return true;
    }
  }

  /** Frees the oldest record. One that is not committed may be freed only after its thread has ended. */
  release(): void {
    const ring = this.#ring;
    const next = (this.#index + 1) | 0;
    this.#position += this.#spanOf(ring.load(this.#index));
    // An owner that died right after its reservation has not moved the head.
    Atomics.compareExchange(ring.words, HEAD, this.#index, next);
    this.#index = next;
    // Both publish that this thread has finished with the record's bytes and its descriptor.
    Atomics.store(ring.longs, RELEASED, BigInt(this.#position));
    Atomics.store(ring.words, TAIL, next);
  }

  /** Asks to be woken by the next commit. Returns false if one has come meanwhile. */
  sleep(): boolean {
    Atomics.store(this.#ring.words, ARMED, 1);
    return !this.#isCommitted(this.#ring.load(this.#index));
  }

  setGate(closed: boolean): void {
    Atomics.store(this.#ring.words, GATE, closed ? 1 : 0);
  }

  #isCommitted(descriptor: bigint): boolean {
    return this.#ring.describes(descriptor, this.#index) && stateOf(descriptor) === COMMITTED;
  }

  #spanOf(descriptor: bigint): number {
    return (endOf(descriptor) - this.#position) >>> 0;
  }
}
