import { accessSync, constants, mkdirSync, statfsSync } from 'node:fs';
import { UsageError } from './options.js';

const LINUX_MEMORY_FILE_SYSTEMS = new Map([
  [0x01021994, 'tmpfs'],
  [0x858458f6, 'ramfs'],
]);

export function prepareDataDir(dataDir: string): void {
  try {
    mkdirSync(dataDir, { recursive: true });
    accessSync(dataDir, constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot write to ${dataDir} (${String(error)}). Choose another folder with --dir.`);
  }

  const inMemory = LINUX_MEMORY_FILE_SYSTEMS.get(statfsSync(dataDir).type);
  if (inMemory) {
    throw new UsageError(
      `${dataDir} is on ${inMemory}, where fsync does nothing. Choose a real disk with --dir.`,
    );
  }
}
