import { basename, dirname } from 'node:path';
import { WAY_OUT } from '../../log/damage.js';
import { encodeFile, type FileKind, readBody, replaceFile } from '../../log/file-header.js';
import type { Volume } from '../../log/volume.js';
import { parseStoredJson } from '../../serving/station-record.js';
import { RingstationError } from '../../support/errors.js';

export function writeJsonFile(volume: Volume, kind: FileKind, path: string, value: object): void {
  replaceFile(volume, path, encodeFile(kind, [], Buffer.from(JSON.stringify(value))));
}

export function readJsonFile(volume: Volume, kind: FileKind, path: string): unknown {
  const body = volume.list(dirname(path)).includes(basename(path)) ? readBody(volume, kind, path) : undefined;
  if (!body) throw new RingstationError('CORRUPT_DATA', `${path} is damaged or missing. ${WAY_OUT}`);
  return parseStoredJson(body.toString());
}
