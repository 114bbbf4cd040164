/*
 *  0        128        256        384                       384 + 8 × slots
 *  ┌──────────┬──────────┬──────────┬─────────────────────────┬──────────────────────────┐
 *  │ head     │ tail     │ armed    │ descriptors, 8 bytes    │ data, a power of two     │
 *  │          │ released │ gate     │ each: one a record      │ of bytes                 │
 *  └──────────┴──────────┴──────────┴─────────────────────────┴──────────────────────────┘
 *
 *  descriptor   63            32 31        14 13      2 1     0
 *               │ end position  │ lap        │ owner   │ state │   state = COMMITTED is the commit signal
 *
 * A record starts where the one before it ends, or at the start of the data if it would not fit there.
 * Indexes and positions in shared memory count modulo 2³², and are only ever compared by subtraction.
 *
 *  head      Index of the next descriptor to reserve. Any producer moves it past a reserved descriptor.
 *  tail      Index of the first record that is not released. Written by the drainer alone.
 *  released  Position up to which data may be overwritten, in full 64 bits. Written by the drainer alone.
 *  armed     1 while the drainer sleeps. The producer that swaps it to 0 must wake the drainer.
 *  gate      1 while the drainer asks producers to hold back. Advisory. Written by the drainer alone.
 */
export const HEAD = 0;
export const TAIL = 32;
export const RELEASED = 17;
export const ARMED = 64;
export const GATE = 65;

export const RESERVED = 1;
export const COMMITTED = 2;
export const MAX_OWNER = 4095;

const CONTROL_BYTES = 384;
const DATA_BYTES_PER_SLOT = 512;
const LAP_MASK = 0x3ffff;

/** A descriptor is taken apart and put together through these, because each operation on a BigInt allocates. */
const whole = new BigUint64Array(1);
const halves = new Uint32Array(whole.buffer);

function halfOf(descriptor: bigint, half: 0 | 1): number {
  whole[0] = descriptor;
  return halves[half]!;
}

export const stateOf = (descriptor: bigint): number => halfOf(descriptor, 0) & 3;
export const ownerOf = (descriptor: bigint): number => (halfOf(descriptor, 0) >>> 2) & MAX_OWNER;
export const endOf = (descriptor: bigint): number => halfOf(descriptor, 1);
const lapOf = (descriptor: bigint): number => halfOf(descriptor, 0) >>> 14;

export class RingLayout {
  readonly capacityBytes: number;
  readonly slots: number;
  readonly words: Int32Array;
  readonly longs: BigUint64Array;
  readonly data: Buffer;
  readonly #descriptors: BigUint64Array;

  /** `capacityBytes` is a power of two, at least 2,048. Counting starts at `origin`, a multiple of 8. */
  static allocate(capacityBytes: number, origin = 0): SharedArrayBuffer {
    const memory = new SharedArrayBuffer(
      CONTROL_BYTES + capacityBytes + (8 * capacityBytes) / DATA_BYTES_PER_SLOT,
    );
    const ring = new RingLayout(memory);
    ring.words[HEAD] = ring.words[TAIL] = origin;
    ring.longs[RELEASED] = BigInt(origin);
    ring.words[ARMED] = 1;
    ring.store(origin - 1, ring.describe(origin - 1, origin, 0, COMMITTED));
    return memory;
  }

  constructor(memory: SharedArrayBuffer) {
    this.slots = (memory.byteLength - CONTROL_BYTES) / (DATA_BYTES_PER_SLOT + 8);
    this.capacityBytes = this.slots * DATA_BYTES_PER_SLOT;
    this.words = new Int32Array(memory, 0, CONTROL_BYTES / 4);
    this.longs = new BigUint64Array(memory, 0, CONTROL_BYTES / 8);
    this.#descriptors = new BigUint64Array(memory, CONTROL_BYTES, this.slots);
    this.data = Buffer.from(memory, CONTROL_BYTES + 8 * this.slots, this.capacityBytes);
  }

  get released(): number {
    return Number(Atomics.load(this.longs, RELEASED));
  }

  load(index: number): bigint {
    return Atomics.load(this.#descriptors, index & (this.slots - 1));
  }

  store(index: number, descriptor: bigint): void {
    Atomics.store(this.#descriptors, index & (this.slots - 1), descriptor);
  }

  swap(index: number, expected: bigint, descriptor: bigint): boolean {
    return (
      Atomics.compareExchange(this.#descriptors, index & (this.slots - 1), expected, descriptor) === expected
    );
  }

  describe(index: number, end: number, owner: number, state: number): bigint {
    halves[0] = (this.#lapAt(index) << 14) | (owner << 2) | state;
    halves[1] = end;
    return whole[0]!;
  }

  /** False for a slot that is unused, or still describes the record of an earlier lap. */
  describes(descriptor: bigint, index: number): boolean {
    return stateOf(descriptor) !== 0 && lapOf(descriptor) === this.#lapAt(index);
  }

  offsetOf(position: number): number {
    return position & (this.capacityBytes - 1);
  }

  /** How many bytes are skipped so that `sizeBytes` placed after `position` do not wrap. */
  paddingBefore(position: number, sizeBytes: number): number {
    const untilWrap = this.capacityBytes - this.offsetOf(position);
    return sizeBytes > untilWrap ? untilWrap : 0;
  }

  #lapAt(index: number): number {
    return Math.floor((index >>> 0) / this.slots) & LAP_MASK;
  }
}
