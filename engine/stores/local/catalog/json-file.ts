import { parseStoredJson } from '../../../broker/station-record.js';
import { WAY_OUT } from '../../../log/damage.js';
import { encodeFile, exists, readBody, type FileKind } from '../../../log/file-header.js';
import { replaceFile } from '../../../log/file-replacement.js';
import type { Volume } from '../../../log/volume.js';
import { RingstationError } from '../../../support/errors.js';

export function writeJsonFile(volume: Volume, kind: FileKind, path: string, value: object): void {
  replaceFile(volume, path, encodeFile(kind, [], Buffer.from(JSON.stringify(value))));
}

export function readJsonFile(volume: Volume, kind: FileKind, path: string): unknown {
  const body = exists(volume, path) ? readBody(volume, kind, path) : undefined;
  if (!body) throw new RingstationError('CORRUPT_DATA', `${path} is damaged or missing. ${WAY_OUT}`);
  return parseStoredJson(body.toString());
}
