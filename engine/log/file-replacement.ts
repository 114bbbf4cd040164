import { dirname } from 'node:path';
import type { Volume } from './volume.js';

export const TEMPORARY_SUFFIX = '.tmp';

/** A crash leaves either what was at `path` before, or all of `bytes`. */
export function replaceFile(
  volume: Volume,
  path: string,
  bytes: Uint8Array,
  expectedBytes = bytes.length,
): void {
  const temporary = path + TEMPORARY_SUFFIX;
  try {
    volume.create(temporary, expectedBytes);
    volume.write(temporary, bytes, 0);
    volume.sync(temporary);
  } catch (error) {
    volume.remove(temporary);
    throw error;
  }
  volume.rename(temporary, path);
  volume.syncDirectory(dirname(path));
}

/** The same for a large file: the thread goes on with other work meanwhile. `isWanted` may call it off. */
export async function replaceFileInBackground(
  volume: Volume,
  path: string,
  bytes: Uint8Array,
  isWanted: () => boolean,
): Promise<boolean> {
  const temporary = path + TEMPORARY_SUFFIX;
  try {
    volume.create(temporary, bytes.length);
    volume.write(temporary, bytes, 0);
    await volume.syncInBackground(temporary);
    if (!isWanted()) return false;
    volume.rename(temporary, path);
    volume.syncDirectory(dirname(path));
    return true;
  } finally {
    volume.remove(temporary);
  }
}
