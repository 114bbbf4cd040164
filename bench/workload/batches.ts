import type { Order } from './orders.js';
import type { Payloads } from './payloads.js';

const MOST_BATCH_MESSAGES = 1000;
const MOST_BATCH_BYTES = 2 ** 20;
export const BATCHES_IN_FLIGHT = 4;

export function batchLength({ sizeBytes }: Payloads): number {
  return Math.min(MOST_BATCH_MESSAGES, Math.ceil(MOST_BATCH_BYTES / sizeBytes));
}

export function range<T>(from: number, to: number, item: (index: number) => T): T[] {
  const items: T[] = [];
  for (let index = from; index < to; index++) items.push(item(index));
  return items;
}

/** The messages of a round, or a part of them. */
export interface Load {
  payloads: Payloads;
  count: number;
  /** The index of the first; 0, unless set. */
  first?: number;
}

/** Sends `count` items in order, with the same batch length and pipelining for every contender. */
export async function sendInBatches<T>(
  { payloads, count, first = 0 }: Load,
  item: (index: number) => T,
  send: (batch: T[]) => Promise<unknown>,
  inFlight = BATCHES_IN_FLIGHT,
  length = batchLength(payloads),
): Promise<void> {
  const end = first + count;
  let next = first;
  const keepSending = async () => {
    while (next < end) {
      const from = next;
      next = Math.min(from + length, end);
      await send(range(from, next, item));
    }
  };
  await Promise.all(range(0, inFlight, keepSending));
}

export const ORDERS_IN_BATCH = 500;

export function sendOrdersInBatches(load: Load, send: (batch: Order[]) => Promise<unknown>): Promise<void> {
  const { payloads } = load;
  const length = Math.min(ORDERS_IN_BATCH, batchLength(payloads));
  return sendInBatches(load, (index) => payloads.order(index), send, BATCHES_IN_FLIGHT, length);
}

export const CALLERS = 1000;

/** Each of many callers awaits one message before it sends the next. */
export async function sendConcurrently(
  count: number,
  send: (index: number, caller: number) => Promise<unknown>,
  callers = CALLERS,
): Promise<void> {
  let next = 0;
  const keepSending = async (caller: number) => {
    while (next < count) await send(next++, caller);
  };
  await Promise.all(range(0, callers, keepSending));
}
