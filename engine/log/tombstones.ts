// Empty files whose names tell a segment that was deleted from one that was lost. They can be made on a full disk.
import { join } from 'node:path';
import type { Range } from '../support/range-set.js';
import type { Volume } from './volume.js';

/** Sequences that were deleted on purpose, or that a crash left unused. */
type TombstoneKind = 'gone' | 'skipped';

/** Says that the log has had a segment. */
export const STARTED = 'started';

const nameOf = ([from, to]: Range, kind: TombstoneKind): string => `${from}-${to - 1}.${kind}`;

export function tombstonesIn(fileNames: string[], kind: TombstoneKind): Range[] {
  return fileNames.flatMap((name) => {
    const match = /^(\d{1,16})-(\d{1,16})\.(\w+)$/.exec(name);
    return match?.[3] === kind ? [[Number(match[1]), Number(match[2]) + 1] as const] : [];
  });
}

export function createEmptyFile(volume: Volume, path: string): void {
  volume.create(path, 0);
  volume.close(path);
}

/** Durable on return. Replaces the tombstones that `range` covers. */
export function writeTombstone(volume: Volume, directory: string, range: Range, kind: TombstoneKind): void {
  const fileNames = volume.list(directory);
  // One that is there already may be from a call that failed before its sync.
  if (tombstonesIn(fileNames, kind).some(([from, to]) => from <= range[0] && to >= range[1]))
    return volume.syncDirectory(directory);
  createEmptyFile(volume, join(directory, nameOf(range, kind)));
  volume.syncDirectory(directory);
  for (const olderKind of ['gone', 'skipped'] as const) {
    for (const older of tombstonesIn(fileNames, olderKind)) {
      if (older[0] >= range[0] && older[1] <= range[1])
        volume.remove(join(directory, nameOf(older, olderKind)));
    }
  }
}
