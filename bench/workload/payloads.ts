import { range } from './batches.js';
import { orderEvent } from './order-event.js';
import { orderSeries, TRACE_HEADER, type Order } from './orders.js';
import { Random } from './random.js';
import { checksumOfBytes, checksumOfOrder, type Totals } from './tally.js';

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
  readonly #orders: ((index: number) => Order) | undefined;

  constructor(sizeBytes: number, carriesOrders = false) {
    const random = new Random(SEED);
    const length = Math.min(Math.ceil(CORPUS_BYTES / sizeBytes), MOST_DISTINCT_PAYLOADS);
    this.sizeBytes = sizeBytes;
    this.distinct = length;
    this.#buffers = Array.from({ length }, (_, index) => Buffer.from(orderEvent(random, index, sizeBytes)));
    this.#texts = this.#buffers.map(String);
    this.#orders = carriesOrders ? orderSeries(this.#texts) : undefined;
  }

  bytes(index: number): Buffer {
    return this.#buffers[index % this.distinct]!;
  }

  text(index: number): string {
    return this.#texts[index % this.distinct]!;
  }

  /** Only in a scenario that carries orders. */
  order(index: number): Order {
    return this.#orders!(index);
  }

  /** As NDJSON. */
  lines(from: number, to: number): string {
    return `${range(from, to, (index) => this.text(index)).join('\n')}\n`;
  }

  totalsOfFirst(count: number, copies: number): Totals {
    let checksum = 0;
    for (let index = 0; index < this.distinct; index++) {
      const timesSent = Math.floor(count / this.distinct) + (index < count % this.distinct ? 1 : 0);
      checksum = (checksum + Math.imul(this.#checksumAt(index), timesSent)) | 0;
    }
    return { count: count * copies, checksum: Math.imul(checksum, copies) };
  }

  #checksumAt(index: number): number {
    if (!this.#orders) return checksumOfBytes(this.bytes(index));
    const { message, producerPartitionKey, headers } = this.order(index);
    return checksumOfOrder(message, producerPartitionKey, headers[TRACE_HEADER]);
  }
}
