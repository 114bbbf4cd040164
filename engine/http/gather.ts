import { REPLY_BYTES, storedBytesOf } from './outgoing-messages.js';
import type { WireMessage } from './wire.js';

const FIRST_STEP = 8;
const GROWTH = 8;

/** Takes up to `limit` messages in growing steps, each sized by those before it to what the reply has room for. */
export async function gather<Item extends WireMessage>(
  limit: number,
  take: (count: number, last: Item | undefined) => Promise<Item[]>,
): Promise<{ items: Item[]; sizeBytes: number }> {
  const items: Item[] = [];
  let sizeBytes = 0;
  for (let step = Math.min(FIRST_STEP, limit); step > 0;) {
    const taken = await take(step, items.at(-1));
    for (const item of taken) {
      items.push(item);
      sizeBytes += storedBytesOf(item);
    }
    if (taken.length < step) break;
    const fitting = Math.ceil(((REPLY_BYTES - sizeBytes) * items.length) / (sizeBytes + 1));
    step = Math.min(limit - items.length, GROWTH * items.length, fitting);
  }
  return { items, sizeBytes };
}
