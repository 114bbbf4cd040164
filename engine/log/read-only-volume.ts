import { closeSync, fdatasyncSync, openSync } from 'node:fs';
import { DiskVolume } from './disk-volume.js';

/** A directory that another process may own. Recovery runs over it as usual, and its changes go nowhere. */
export class ReadOnlyVolume extends DiskVolume {
  override readonly isReadOnly = true;

  /** The owner may not have synced its last frames yet, and nobody may see what a power cut could take back. */
  override sync(path: string): void {
    try {
      const fd = openSync(path, 'r');
      try {
        fdatasyncSync(fd);
      } finally {
        closeSync(fd);
      }
    } catch {
      // The file was never made, or its file system syncs nothing for a reader.
    }
  }

  override create(): void {}
  override write(): void {}
  override truncate(): void {}
  override makeDirectory(): void {}
  override syncDirectory(): void {}
  override rename(): void {}
  override remove(): void {}
}
