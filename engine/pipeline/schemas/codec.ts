import { createRequire } from 'node:module';
import type { Payload } from '../../backend/records.js';
import { asBuffer } from '../../support/bytes.js';

/** One schema version at work. `fromValue` and `fromPayload` throw a plain Error that names the failing field. */
export interface Codec {
  /** Checks and encodes a value that is neither bytes nor a string. */
  fromValue(value: unknown): Payload;
  /** Checks bytes or a string, and returns what is to be stored. */
  fromPayload(payload: Payload): Payload;
  decode(data: Buffer): unknown;
}

/** Each library is loaded when the first schema needs it, and synchronously, because that may be inside `produce`. */
// oxlint-disable-next-line typescript/no-unnecessary-type-parameters -- the caller names the library's type
export function load<Library>(name: string): Library {
  return createRequire(import.meta.url)(name) as Library;
}

export function textOf(payload: Payload): string {
  return typeof payload === 'string'
    ? payload
    : (Buffer.isBuffer(payload) ? payload : asBuffer(payload)).toString();
}

/** Binary formats also take an object as JSON text: it is what a sink brings from a station without a schema. */
export function jsonObjectIn(payload: Payload): object | undefined {
  if (payload[0] !== '{' && payload[0] !== 0x7b) return undefined;
  try {
    return JSON.parse(textOf(payload)) as object;
  } catch {
    return undefined;
  }
}

/** Like JSON.parse, with the line of a mistake. */
export function parseSchemaJson(content: string): unknown {
  try {
    return JSON.parse(content);
  } catch (error) {
    const { message } = error as Error;
    const position = /at position (\d+)$/.exec(message)?.[1];
    throw new Error(
      position ? `${message} (line ${content.slice(0, Number(position)).split('\n').length})` : message,
      { cause: error },
    );
  }
}
