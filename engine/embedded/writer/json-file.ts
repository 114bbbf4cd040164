import { basename, dirname } from 'node:path';
import { WAY_OUT } from '../../log/damage.js';
import { encodeFile, type FileKind, readBody, replaceFile } from '../../log/file-header.js';
import type { Volume } from '../../log/volume.js';
import { RingstationError } from '../../support/errors.js';

/** JSON writes Infinity as null, which these files use for nothing else. */
export function writeJsonFile(volume: Volume, kind: FileKind, path: string, value: object): void {
  replaceFile(volume, path, encodeFile(kind, [], Buffer.from(JSON.stringify(value))));
}

export function readJsonFile(volume: Volume, kind: FileKind, path: string): unknown {
  const body = volume.list(dirname(path)).includes(basename(path)) ? readBody(volume, kind, path) : undefined;
  if (!body) throw new RingstationError('CORRUPT_DATA', `${path} is damaged or missing. ${WAY_OUT}`);
  return parseStoredJson(body.toString());
}

export function parseStoredJson(text: string): unknown {
  return JSON.parse(text, (_, value: unknown) => value ?? Infinity);
}
