// What Protobuf and Avro share: values that hold bytes and 64-bit integers, and their form as JSON text.
import { inspect } from 'node:util';
import type { Payload } from '../frame/extras.js';
import { hidesContent, jsonLossIn } from '../protocol/encoding/json-loss.js';
import { describeLoneSurrogate } from '../protocol/encoding/values.js';
import { asBuffer } from '../support/bytes.js';
import { textOf } from './codec.js';

const TAG = /"type":\s*"(?:Buffer|BigInt|Number)"/;
const NOT_FINITE: unknown[] = ['NaN', 'Infinity', '-Infinity'];
const IN_FULL = { depth: Infinity, maxArrayLength: Infinity, maxStringLength: Infinity };

/** JSON that `objectIn` turns back into the value. Where there is none, text that a resend cannot take for it. */
export function taggedJsonOf(value: unknown): string | undefined {
  const json = JSON.stringify(value, (_, item: unknown) => tagOf(item) ?? item);
  return jsonLossIn(value, (item) => tagOf(item) !== undefined) ? inspect(value, IN_FULL) : json;
}

/** An object sent as JSON text: what a sink brings from a station without a schema, or a dead letter holds. */
export function objectIn(payload: Payload): object | undefined {
  if (payload[0] !== '{' && payload[0] !== 0x7b) return undefined;
  try {
    const text = textOf(payload);
    return JSON.parse(text, TAG.test(text) ? untag : undefined) as object;
  } catch {
    return undefined;
  }
}

/** False for a Map, a Date and the like, which have no properties to encode and would be stored empty. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === '[object Object]' && !hidesContent(value as object);

export function checkText(text: string, place: string): void {
  if (!text.isWellFormed()) throw new Error(describeLoneSurrogate(place, text));
}

export const overflowsFloat = (value: unknown): boolean =>
  Number.isFinite(value) && !Number.isFinite(Math.fround(value as number));

export const numberIfExact = (integer: bigint): number | bigint =>
  Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;

function tagOf(item: unknown): object | undefined {
  if (typeof item === 'bigint') return { type: 'BigInt', data: String(item) };
  if (typeof item === 'number' && !Number.isFinite(item)) return { type: 'Number', data: String(item) };
  return item instanceof Uint8Array ? asBuffer(item).toJSON() : undefined;
}

function untag(_: string, item: unknown): unknown {
  if (!isRecord(item) || Object.keys(item).length !== 2) return item;
  if (item.type === 'Buffer' && Array.isArray(item.data)) return Buffer.from(item.data as number[]);
  if (item.type === 'Number' && NOT_FINITE.includes(item.data)) return Number(item.data);
  return item.type === 'BigInt' && typeof item.data === 'string' ? BigInt(item.data) : item;
}
