import { accessSync, constants, mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Linux's tmpfs and ramfs, where a sync does nothing and every file takes memory. */
const IN_MEMORY_FILE_SYSTEMS = [0x01021994, 0x858458f6];

/** Lends `use` an empty directory on a real disk, and removes it afterwards. */
export async function withScratchDirectory<Result>(
  use: (directory: string) => Promise<Result>,
): Promise<Result> {
  const parent = [tmpdir(), '/var/tmp'].find(isWritableDisk) ?? tmpdir();
  const directory = mkdtempSync(join(parent, 'ringstation-example-'));
  const remove = (): void => rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
  // An uncaught exception skips `finally`.
  process.on('exit', remove);
  try {
    return await use(directory);
  } finally {
    process.off('exit', remove);
    remove();
  }
}

function isWritableDisk(directory: string): boolean {
  try {
    accessSync(directory, constants.W_OK);
    return !IN_MEMORY_FILE_SYSTEMS.includes(statfsSync(directory).type);
  } catch {
    return false;
  }
}
