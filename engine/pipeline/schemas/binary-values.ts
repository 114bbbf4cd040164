// What Protobuf and Avro share: values that hold bytes and 64-bit integers, and their form as JSON text.
import type { Payload } from '../../backend/records.js';
import { asBuffer } from '../../support/bytes.js';
import { textOf } from './codec.js';

/** JSON that `objectIn` turns back into the value. */
export function taggedJsonOf(value: unknown): string | undefined {
  return JSON.stringify(value, (_, item: unknown) => {
    if (typeof item === 'bigint') return { type: 'BigInt', data: String(item) };
    return item instanceof Uint8Array ? asBuffer(item).toJSON() : item;
  });
}

/** An object sent as JSON text: what a sink brings from a station without a schema, or a dead letter holds. */
export function objectIn(payload: Payload): object | undefined {
  if (payload[0] !== '{' && payload[0] !== 0x7b) return undefined;
  try {
    const text = textOf(payload);
    return JSON.parse(text, text.includes('"type":"B') ? untag : undefined) as object;
  } catch {
    return undefined;
  }
}

/** False for a Map, a Date and the like, which have no properties to encode and would be stored empty. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === '[object Object]';

export const overflowsFloat = (value: unknown): boolean =>
  Number.isFinite(value) && !Number.isFinite(Math.fround(value as number));

export const numberIfExact = (integer: bigint): number | bigint =>
  Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;

function untag(_: string, item: unknown): unknown {
  if (!isRecord(item) || Object.keys(item).length !== 2) return item;
  if (item.type === 'Buffer' && Array.isArray(item.data)) return Buffer.from(item.data as number[]);
  return item.type === 'BigInt' && typeof item.data === 'string' ? BigInt(item.data) : item;
}
