import { join } from 'node:path';
import type { Range } from '../support/range-set.js';
import type { Volume } from './volume.js';

// A tombstone is an empty file whose name lists sequences that are gone on purpose. It tells a deleted
// segment from a lost one, and can be made on a full disk.

const nameOf = ([from, to]: Range): string => `${from}-${to - 1}.gone`;

export function tombstonesIn(fileNames: string[]): Range[] {
  return fileNames.flatMap((name) => {
    const match = /^(\d{1,16})-(\d{1,16})\.gone$/.exec(name);
    return match ? [[Number(match[1]), Number(match[2]) + 1] as const] : [];
  });
}

/** Durable on return. Replaces the tombstones that `range` covers. */
export function writeTombstone(volume: Volume, directory: string, range: Range): void {
  const existing = tombstonesIn(volume.list(directory));
  if (existing.some(([from, to]) => from <= range[0] && to >= range[1])) return;
  const path = join(directory, nameOf(range));
  volume.create(path, 0);
  volume.close(path);
  volume.syncDirectory(directory);
  for (const older of existing) {
    if (older[0] >= range[0] && older[1] <= range[1]) volume.remove(join(directory, nameOf(older)));
  }
}
