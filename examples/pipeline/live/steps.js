// The shop's function and handlers, on the pool.
/** @import { Message, StationFunction } from 'ringstation' */
import { pbkdf2Sync } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

/** @typedef {{ type: string, user: number, cents?: number }} ShopEvent */

/** @type {Record<string, string>} */
const DESTINATIONS = { cart: 'carts', purchase: 'orders', refund: 'orders' };
const CARD_LIMIT_CENTS = 28_000;

/** @type {StationFunction<ShopEvent>} */
export const classify = (event, headers) => ({
  processedMessage: { ...event, time: Math.floor(Date.now() / 1000) },
  processedHeaders: { ...headers, destination: DESTINATIONS[event.type] ?? 'visits' },
});

/**
 * Stands for work that takes the processor.
 * @type {(message: Message) => void}
 */
export const analytics = (message) => void pbkdf2Sync(message.getData(), 'visitor', 100, 16, 'sha256');

export const reminders = () => sleep(10);

/** @type {(message: Message) => void} */
export function billing(message) {
  const { cents = 0 } = /** @type {ShopEvent} */ (message.getDataAsJson());
  if (cents > CARD_LIMIT_CENTS)
    throw new Error(`Card declined: ${(cents / 100).toFixed(2)} is over its limit`);
}

/** A slow service: it falls behind at each peak of the load, and catches up after it. */
export const shipping = () => sleep(120);
