import type { Random } from './random.js';
import * as words from './vocabulary.js';

const FIRST_ORDER_ID = 4_800_000;
const FIRST_EVENT_TIME_MS = Date.UTC(2025, 0, 1);
const CATALOGUE_SIZE = 5000;

/** The JSON of a shop's order event: as many fields and line items as fit, then a note up to the exact size. */
export function orderEvent(random: Random, index: number, sizeBytes: number): string {
  let roomBytes = sizeBytes - JSON.stringify({ note: '' }).length;
  const fits = (part: unknown, extraBytes: number): boolean => {
    const partBytes = JSON.stringify(part).length + extraBytes;
    if (partBytes > roomBytes) return false;
    roomBytes -= partBytes;
    return true;
  };

  const event: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(orderFields(random, index))) {
    if (fits(value, `"${name}":,`.length)) event[name] = value;
  }

  const items: object[] = [];
  if (fits(items, '"items":,'.length)) {
    event.items = items;
    for (let item = lineItem(random); fits(item, items.length > 0 ? 1 : 0); item = lineItem(random)) {
      items.push(item);
    }
  }

  return JSON.stringify({ ...event, note: note(random, roomBytes) });
}

function orderFields(random: Random, index: number): object {
  return {
    id: FIRST_ORDER_ID + index,
    type: `order.${random.pick(words.eventTypes)}`,
    at: FIRST_EVENT_TIME_MS + index * 250 + random.below(250),
    ...(random.oneIn(2) ? { channel: random.pick(words.channels) } : { storeId: random.between(1, 400) }),
    total: price(random),
    currency: random.pick(words.currencies),
    ...(random.oneIn(4) && { coupon: `SAVE${random.between(1, 8) * 5}` }),
    customer: customer(random),
    ...(random.oneIn(2) && {
      shipTo: { city: random.pick(words.cities), zip: random.between(10_000, 99_999) },
    }),
  };
}

function customer(random: Random): object {
  const name = [random.pick(words.firstNames), random.pick(words.lastNames)];
  return {
    id: random.between(1, 250_000),
    name: name.join(' '),
    email: `${name.join('.')}@${random.pick(words.mailHosts)}`,
    returning: !random.oneIn(3),
  };
}

function lineItem(random: Random): object {
  return {
    sku: `SKU-${10_000 + random.below(CATALOGUE_SIZE)}`,
    title: `${random.pick(words.materials)} ${random.pick(words.products)}`,
    quantity: random.between(1, 4),
    unitPrice: price(random),
    ...(random.oneIn(5) && { giftWrap: true }),
  };
}

function price(random: Random): number {
  return random.between(199, 29_999) / 100;
}

function note(random: Random, length: number): string {
  let text = '';
  while (text.length < length) text += `${random.pick(words.noteWords)} `;
  return text.slice(0, length);
}
