import { MAX_REPLY_MESSAGES } from '../http/outgoing-messages.js';
import { sumOf } from '../support/collections.js';

export const PAGE_BYTES = 4 * 1024 * 1024;

const GROWTH = 8;

/** Pages are asked for by count. This keeps them near a size in bytes, by what the last one held. */
export class PageSize {
  count = GROWTH;
  readonly #sizeBytes: number;

  constructor(sizeBytes = PAGE_BYTES) {
    this.#sizeBytes = sizeBytes;
  }

  learn<Item>(page: Item[], payloadOf: (item: Item) => Buffer): void {
    if (page.length === 0) return;
    // Besides its payload, each item takes about this much as an object.
    const itemBytes = sumOf(page, (item) => payloadOf(item).length) / page.length + 200;
    const fitting = Math.ceil(this.#sizeBytes / itemBytes);
    this.count = Math.min(fitting, Math.max(this.count, GROWTH * page.length), MAX_REPLY_MESSAGES);
  }
}
