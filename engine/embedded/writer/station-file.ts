import { join } from 'node:path';
import type { StationSettings } from '../../backend/settings.js';
import { encodeFile, readBody, replaceFile } from '../../log/file-header.js';
import type { Volume } from '../../log/volume.js';
import { RingstationError } from '../../support/errors.js';

export const STATION_FILE = 'station';

export interface StationRecord {
  id: string;
  settings: StationSettings;
}

export function writeStationFile(volume: Volume, directory: string, record: StationRecord): void {
  replaceFile(
    volume,
    join(directory, STATION_FILE),
    encodeFile('station', [], Buffer.from(JSON.stringify(record))),
  );
}

export function readStationFile(volume: Volume, directory: string): StationRecord {
  const path = join(directory, STATION_FILE);
  const body = volume.list(directory).includes(STATION_FILE) ? readBody(volume, 'station', path) : undefined;
  if (!body)
    throw new RingstationError('CORRUPT_DATA', `${path} is damaged or missing. Restore it from a backup.`);
  // JSON writes Infinity as null, which no setting uses otherwise.
  return JSON.parse(body.toString(), (_, value: unknown) => value ?? Infinity) as StationRecord;
}
