import { types } from 'node:util';
import type { Extras, Payload } from '../backend/records.js';
import { messageOf, RingstationError, show } from '../support/errors.js';
import { MessageHeaders } from './headers.js';
import * as is from './options/rules.js';
import { hashKey, MAX_KEY_BYTES } from './partitioning.js';

/** docs/reference.md explains each option. */
export interface MessageOptions<Value = unknown> {
  message: Value;
  headers?: Record<string, string> | MessageHeaders;
  msgId?: string;
  producerPartitionKey?: string;
  producerPartitionNumber?: number;
  delayMs?: number;
  ackWaitSec?: number;
}

export interface ProduceOptions<Value = unknown> extends MessageOptions<Value> {
  asyncProduce?: boolean;
}

export type Serialize<Value> = (message: Value) => Uint8Array | string;

/** A message that has been checked and encoded, and still refers to the caller's bytes. */
export interface Draft {
  payload: Payload;
  extras: Extras | undefined;
  /** 0 leaves the choice to the key, or to chance. */
  partition: number;
  timeoutMs: number;
  isAsync: boolean;
}

const OPTION_NAMES = [
  'message',
  'headers',
  'msgId',
  'producerPartitionKey',
  'producerPartitionNumber',
  'delayMs',
  'asyncProduce',
  'ackWaitSec',
];
const DEFAULT_TIMEOUT_MS = 15_000;
const MAX_HEADER_BYTES = 64 * 1024;
const MAX_ID_BYTES = 256;
const partitionRule = is.integer(1);

export function draftOf(options: ProduceOptions, serialize: Serialize<unknown> | undefined): Draft {
  if (typeof options !== 'object' || options === null)
    throw is.invalid('The argument of produce()', 'an object such as { message }', options);
  let isPlain = true;
  for (const name in options) {
    if (name === 'message' || name === 'asyncProduce') continue;
    if (!OPTION_NAMES.includes(name)) throw is.unknownOption('produce()', name, OPTION_NAMES);
    isPlain = false;
  }
  const { message, asyncProduce = false } = options;
  const draft: Draft = {
    payload: serialize ? serialized(message, serialize) : payloadOf(message),
    extras: undefined,
    partition: 0,
    timeoutMs: DEFAULT_TIMEOUT_MS,
    isAsync: asyncProduce === true || is.boolean(asyncProduce, 'asyncProduce'),
  };
  if (!isPlain) addOptions(draft, options);
  return draft;
}

export function exceeds(payload: Payload, limitBytes: number): boolean {
  if (payload.length > limitBytes) return true;
  return (
    typeof payload === 'string' && 3 * payload.length > limitBytes && Buffer.byteLength(payload) > limitBytes
  );
}

export function tooLarge(what: string, payload: Payload, limit: string): RingstationError {
  return new RingstationError(
    'MESSAGE_TOO_LARGE',
    `${what} is ${Buffer.byteLength(payload)} bytes, and ${limit}.`,
  );
}

export function checkKey(key: unknown, name: string): string {
  return bounded(is.text(key, name), name, MAX_KEY_BYTES);
}

export function payloadOf(message: unknown): Payload {
  if (typeof message === 'string' || message instanceof Uint8Array) return message;
  if (ArrayBuffer.isView(message))
    return new Uint8Array(message.buffer, message.byteOffset, message.byteLength);
  if (!isPlainData(message)) {
    if (types.isAnyArrayBuffer(message)) return new Uint8Array(message);
    // JSON would store each of these as {} or null.
    const isLost =
      typeof message === 'number'
        ? !Number.isFinite(message)
        : [Map, Set, Promise, Error, Blob].some((kind) => message instanceof kind);
    if (isLost && !(message as { toJSON?: unknown }).toJSON) throw notJson(message, '');
  }
  let json: string | undefined;
  try {
    json = JSON.stringify(message);
  } catch (cause) {
    throw notJson(message, ` (${messageOf(cause)})`);
  }
  if (json === undefined) throw notJson(message, '');
  return json;
}

export function headersJsonOf(given: unknown): string {
  const headers = given instanceof MessageHeaders ? given.headers : given;
  if (!isPlainData(headers) || Array.isArray(headers))
    throw is.invalid('headers', 'an object of strings', headers);
  for (const name in headers) {
    if (typeof headers[name] !== 'string')
      throw is.invalid(`The header ${show(name)}`, 'a string', headers[name]);
  }
  const json = JSON.stringify(headers);
  return json === '{}' ? '' : bounded(json, 'headers, as JSON,', MAX_HEADER_BYTES);
}

function addOptions(draft: Draft, options: ProduceOptions): void {
  const { headers, msgId, producerPartitionKey, producerPartitionNumber, delayMs, ackWaitSec } = options;
  if (ackWaitSec !== undefined) draft.timeoutMs = 1000 * is.duration(ackWaitSec, 'ackWaitSec');
  if (producerPartitionNumber !== undefined) {
    is.refuseBoth(
      { producerPartitionKey, producerPartitionNumber },
      'producerPartitionKey',
      'producerPartitionNumber',
    );
    draft.partition = partitionRule(producerPartitionNumber, 'producerPartitionNumber');
  }
  const key =
    producerPartitionKey === undefined ? '' : checkKey(producerPartitionKey, 'producerPartitionKey');
  draft.extras = {
    key,
    keyHash: key === '' ? 0 : hashKey(key),
    headersJson: headers === undefined ? '' : headersJsonOf(headers),
    id: msgId === undefined ? '' : bounded(is.text(msgId, 'msgId'), 'msgId', MAX_ID_BYTES),
    delayMs: delayMs === undefined ? 0 : Math.ceil(is.finiteWait(delayMs, 'delayMs')),
  };
}

function bounded(value: string, what: string, limitBytes: number): string {
  if (exceeds(value, limitBytes))
    throw tooLarge(what, value, `the limit is ${limitBytes}. Put long values in the message`);
  return value;
}

function serialized(message: unknown, serialize: Serialize<unknown>): Payload {
  let payload: unknown;
  try {
    payload = serialize(message);
  } catch (cause) {
    throw new RingstationError('INVALID_MESSAGE', `serialize threw: ${messageOf(cause)}`, { cause });
  }
  if (typeof payload === 'string' || types.isUint8Array(payload)) return payload;
  throw new RingstationError(
    'INVALID_MESSAGE',
    `serialize must return bytes or a string, and returned ${show(payload)}.`,
  );
}

/** True for object literals and arrays, also of another realm. */
function isPlainData(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value) as object | null;
  return (
    prototype === Object.prototype ||
    prototype === null ||
    Array.isArray(value) ||
    Object.getPrototypeOf(prototype) === null
  );
}

function notJson(message: unknown, detail: string): RingstationError {
  return new RingstationError(
    'INVALID_MESSAGE',
    `message must be bytes, a string or a JSON value, and is ${show(message)}${detail}.`,
  );
}
