import type { Payloads } from './payloads.js';

const MOST_BATCH_MESSAGES = 1000;
const MOST_BATCH_BYTES = 2 ** 20;
const BATCHES_IN_FLIGHT = 4;

export function batchLength({ sizeBytes }: Payloads): number {
  return Math.min(MOST_BATCH_MESSAGES, Math.ceil(MOST_BATCH_BYTES / sizeBytes));
}

export function range<T>(from: number, to: number, item: (index: number) => T): T[] {
  const items: T[] = [];
  for (let index = from; index < to; index++) items.push(item(index));
  return items;
}

/** Sends `count` items in order, with the same batch length and pipelining for every contender. */
export async function sendInBatches<T>(
  { payloads, count }: { payloads: Payloads; count: number },
  item: (index: number) => T,
  send: (batch: T[]) => Promise<unknown>,
): Promise<void> {
  const length = batchLength(payloads);
  let next = 0;
  const keepSending = async () => {
    while (next < count) {
      const from = next;
      next = Math.min(from + length, count);
      await send(range(from, next, item));
    }
  };
  await Promise.all(range(0, BATCHES_IN_FLIGHT, keepSending));
}
