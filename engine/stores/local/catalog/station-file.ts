import { join } from 'node:path';
import { CURRENT_DEFAULTS, withCurrentDefaults, type StationRecord } from '../../../broker/station-record.js';
import { TEMPORARY_SUFFIX } from '../../../log/file-replacement.js';
import type { Volume } from '../../../log/volume.js';
import { nameFrom } from '../../../support/names.js';
import { readJsonFile, writeJsonFile } from './json-file.js';

export const STATION_FILE = 'station';

/** A crash while a station is being made leaves a folder with no finished file. */
const wasNeverCreated = (volume: Volume, directory: string): boolean =>
  volume.list(directory).every((file) => file.endsWith(TEMPORARY_SUFFIX));

/** The stations in a data directory's `stations` folder, in order. */
export function stationNamesIn(volume: Volume, directory: string): string[] {
  return volume
    .list(directory)
    .filter((name) => nameFrom(name) === name && !wasNeverCreated(volume, join(directory, name)))
    .toSorted();
}

/** The folders in a station's that are logs. */
export function logNamesIn(volume: Volume, directory: string): string[] {
  return volume.list(directory).filter((name) => /^(?:\d+(?:-inputs|-delayed)?|dead-letters)$/.test(name));
}

/** Undefined if there is no such station. */
export function findStationRecord(volume: Volume, directory: string): StationRecord | undefined {
  return wasNeverCreated(volume, directory) ? undefined : readStationFile(volume, directory);
}

export function readStationFile(volume: Volume, directory: string): StationRecord {
  return withCurrentDefaults(readJsonFile(volume, 'station', join(directory, STATION_FILE)) as StationRecord);
}

export function writeStationFile(volume: Volume, directory: string, record: StationRecord): void {
  writeJsonFile(volume, 'station', join(directory, STATION_FILE), { ...record, defaults: CURRENT_DEFAULTS });
}
