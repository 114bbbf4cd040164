import { copyInto } from '../support/bytes.js';
import { endOf, HEAD, RingLayout } from './layout.js';

/** Copies out records that the drainer has seen. It holds nobody up, so producers may lap it. */
export class RingReader {
  readonly #ring: RingLayout;

  constructor(memory: SharedArrayBuffer) {
    this.#ring = new RingLayout(memory);
  }

  /** Undefined if any of the bytes may have been overwritten. */
  copy(position: number, sizeBytes: number): Buffer | undefined {
    if (this.#isLapped(position)) return undefined;
    const { data } = this.#ring;
    const offset = this.#ring.offsetOf(position);
    // No record wraps, but several that adjoin may.
    const bytesBeforeWrap = Math.min(sizeBytes, data.length - offset);
    const copy = Buffer.allocUnsafeSlow(sizeBytes);
    copyInto(copy, 0, data.subarray(offset, offset + bytesBeforeWrap));
    if (bytesBeforeWrap < sizeBytes)
      copyInto(copy, bytesBeforeWrap, data.subarray(0, sizeBytes - bytesBeforeWrap));
    return this.#isLapped(position) ? undefined : copy;
  }

  #isLapped(position: number): boolean {
    const ring = this.#ring;
    // Adding 0 is a fence: after a plain load of the head, the copy above could still be under way.
    const head = Atomics.add(ring.words, HEAD, 0);
    const reservedEnd = endOf(ring.load(head - 1));
    // The second test catches a position so old that its distance has wrapped around 32 bits.
    return (
      (reservedEnd - position) >>> 0 > ring.capacityBytes || ring.released - position > ring.capacityBytes
    );
  }
}
