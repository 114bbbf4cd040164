import { range } from './batches.js';
import { orderEvent } from './order-event.js';
import { Random } from './random.js';
import { checksumOfBytes, type Totals } from './tally.js';

const SEED = 0x5eed1e55;
// Far more than a compressor looks back over, so that cycling through the payloads gains it nothing.
const CORPUS_BYTES = 6 * 2 ** 20;
const MOST_DISTINCT_PAYLOADS = 2 ** 15;

/** An endless series of JSON messages of one exact size. */
export class Payloads {
  readonly sizeBytes: number;
  /** After this many, the series repeats. */
  readonly distinct: number;
  readonly #buffers: Buffer[];
  readonly #texts: string[];

  constructor(sizeBytes: number) {
    const random = new Random(SEED);
    const length = Math.min(Math.ceil(CORPUS_BYTES / sizeBytes), MOST_DISTINCT_PAYLOADS);
    this.sizeBytes = sizeBytes;
    this.distinct = length;
    this.#buffers = Array.from({ length }, (_, index) => Buffer.from(orderEvent(random, index, sizeBytes)));
    this.#texts = this.#buffers.map(String);
  }

  bytes(index: number): Buffer {
    return this.#buffers[index % this.distinct]!;
  }

  text(index: number): string {
    return this.#texts[index % this.distinct]!;
  }

  /** As NDJSON. */
  lines(from: number, to: number): string {
    return `${range(from, to, (index) => this.text(index)).join('\n')}\n`;
  }

  totalsOfFirst(count: number, copies: number): Totals {
    let checksum = 0;
    for (const [index, buffer] of this.#buffers.entries()) {
      const timesSent = Math.floor(count / this.distinct) + (index < count % this.distinct ? 1 : 0);
      checksum = (checksum + Math.imul(checksumOfBytes(buffer), timesSent)) | 0;
    }
    return { count: count * copies, checksum: Math.imul(checksum, copies) };
  }
}
