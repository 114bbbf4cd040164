import { createRequire } from 'node:module';
import type { Payload } from '../frame/extras.js';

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

export const pathOf = (libraryFile: string): string => createRequire(import.meta.url).resolve(libraryFile);

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Throws if the bytes are not UTF-8. */
export function textOf(payload: Payload): string {
  try {
    return typeof payload === 'string' ? payload : utf8.decode(payload);
  } catch (cause) {
    throw new Error('it is not UTF-8 text', { cause });
  }
}

/** Like JSON.parse, with the line of a mistake. */
export function parseSchemaJson(content: string): unknown {
  try {
    return JSON.parse(content);
  } catch (error) {
    const { message } = error as Error;
    // Node 20 gives either a position, or the ten characters on each side of the mistake.
    const [, position, excerpt] =
      /at position (\d+)$|\.\.\."(.*)"(?:\.\.\.)? is not valid JSON$/s.exec(message) ?? [];
    const at = excerpt ? content.indexOf(excerpt) + 10 : Number(position);
    throw new Error(
      Number.isNaN(at) ? message : `${message} (line ${content.slice(0, at).split('\n').length})`,
      { cause: error },
    );
  }
}
