import { closeSync, fdatasyncSync, openSync } from 'node:fs';
import { DiskVolume } from './disk-volume.js';
import { endOfPatches, patched, type Patch } from './patches.js';
import { isInPlace, patchesFor, readWal, walNamesIn } from './wal/replay.js';

/** A directory that another process may own. Recovery runs over it as usual, and its changes go nowhere. */
export class ReadOnlyVolume extends DiskVolume {
  override readonly isReadOnly = true;
  /** By path, what a replay would write and the file lacks. Only a power cut leaves any. */
  #patches = new Map<string, Patch[]>();
  #walNames = '';

  /** Shows segments as the next opening will have them. Returns the paths of the log's damaged files. */
  followWal(dataDir: string): string[] {
    const names = walNamesIn(this, dataDir);
    // A file that has only grown has a live owner, whose segments lack nothing.
    if (names.join() === this.#walNames && this.#patches.size === 0) return [];
    this.#patches = new Map();
    this.#walNames = '';
    const contents = readWal(this, dataDir, names);
    for (const segment of contents.segments) {
      const patches = patchesFor(this, segment, contents);
      if (patches.length > 0 && !isInPlace(this, segment.path, patches))
        this.#patches.set(segment.path, patches);
    }
    if (contents.damagedPaths.length === 0) this.#walNames = names.join();
    return contents.damagedPaths;
  }

  override read(path: string, position: number, sizeBytes: number): Buffer {
    const bytes = super.read(path, position, sizeBytes);
    const patches = this.#patches.get(path);
    return patches
      ? patched(bytes, position, Math.min(position + sizeBytes, endOfPatches(patches)), patches)
      : bytes;
  }

  override sizeOf(path: string): number {
    return Math.max(super.sizeOf(path), endOfPatches(this.#patches.get(path) ?? []));
  }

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
