import { closeSync, constants, existsSync, fstatSync, openSync, readFileSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { RingstationError } from '../support/errors.js';
import { decodeHeader, encodeFile } from './file-header.js';

/**
 * Takes the directory for this broker, and returns the way to give it back. The lock is the kernel's, so it
 * also ends when the process does. The locked file's header gives the format version of the whole directory.
 */
export function lockDirectory(directory: string): () => void {
  const { tryLock } = createRequire(import.meta.url)('fs-native-extensions') as {
    tryLock: (fd: number) => boolean;
  };
  const path = join(directory, 'lock');
  const fd = openSync(path, constants.O_RDWR | constants.O_CREAT);
  try {
    if (!tryLock(fd)) {
      throw new RingstationError(
        'DIRECTORY_LOCKED',
        `${directory} is in use by another broker. Close that one, choose another dataDir, or reach it from a thread with broker.share().`,
      );
    }
    if (fstatSync(fd).size === 0) writeSync(fd, encodeFile('directory', []));
    else decodeHeader('directory', readFileSync(fd), path);
  } catch (error) {
    closeSync(fd);
    throw error;
  }
  return () => closeSync(fd);
}

/** For whoever looks into a directory without making it. */
export function checkDataDirectory(directory: string): void {
  const path = join(directory, 'lock');
  const hasHeader = existsSync(path) && decodeHeader('directory', readFileSync(path), path);
  if (hasHeader || existsSync(join(directory, 'stations'))) return;
  const problem = existsSync(directory) ? 'is not a Ringstation data directory' : 'does not exist';
  throw new RingstationError('NOT_FOUND', `${directory} ${problem}. Give the dataDir that the program uses.`);
}
