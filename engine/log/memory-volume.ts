import { basename, dirname, sep } from 'node:path';
import type { Volume } from './volume.js';

interface MemoryFile {
  slab: Buffer;
  sizeBytes: number;
}

const MIN_SLAB_BYTES = 1024;

/**
 * Files in shared memory, for memory stations. Slabs are reused, because the garbage collector does not
 * count shared memory and would let freed ones pile up. A reader of a reused slab fails its frame checks.
 */
export class MemoryVolume implements Volume {
  readonly isDurable = false;
  readonly #directories = new Map<string, Map<string, MemoryFile>>();
  readonly #freeSlabs = new Map<number, Buffer[]>();

  create(path: string, expectedBytes: number): void {
    this.#removeFile(path);
    this.#directories
      .get(dirname(path))!
      .set(basename(path), { slab: this.#takeSlab(expectedBytes), sizeBytes: 0 });
  }

  write(path: string, bytes: Uint8Array, position: number): void {
    const file = this.#file(path);
    const end = position + bytes.length;
    if (end > file.slab.length) {
      const slab = this.#takeSlab(end);
      file.slab.copy(slab, 0, 0, file.sizeBytes);
      this.#freeSlab(file.slab);
      file.slab = slab;
    }
    file.slab.set(bytes, position);
    file.sizeBytes = Math.max(file.sizeBytes, end);
  }

  truncate(path: string, sizeBytes: number): void {
    this.#file(path).sizeBytes = sizeBytes;
  }

  read(path: string, position: number, sizeBytes: number): Buffer {
    const file = this.#file(path);
    return copyOut(file.slab.buffer, position, Math.min(sizeBytes, file.sizeBytes - position));
  }

  sizeOf(path: string): number {
    return this.#file(path).sizeBytes;
  }

  sourceOf(path: string): SharedArrayBuffer {
    return this.#file(path).slab.buffer as SharedArrayBuffer;
  }

  list(directory: string): string[] {
    return [...(this.#directories.get(directory)?.keys() ?? [])];
  }

  makeDirectory(directory: string): void {
    if (!this.#directories.has(directory)) this.#directories.set(directory, new Map());
  }

  /** Only for files. */
  rename(from: string, to: string): void {
    this.#removeFile(to);
    this.#directories.get(dirname(to))!.set(basename(to), this.#file(from));
    this.#directories.get(dirname(from))!.delete(basename(from));
  }

  remove(path: string): void {
    if (this.#removeFile(path)) return;
    for (const [directory, files] of this.#directories) {
      if (directory !== path && !directory.startsWith(path + sep)) continue;
      for (const file of files.values()) this.#freeSlab(file.slab);
      this.#directories.delete(directory);
    }
  }

  sync(): void {}
  async syncInBackground(): Promise<void> {}
  syncDirectory(): void {}
  close(): void {}

  #file(path: string): MemoryFile {
    return this.#directories.get(dirname(path))!.get(basename(path))!;
  }

  #removeFile(path: string): boolean {
    const files = this.#directories.get(dirname(path));
    const file = files?.get(basename(path));
    if (file) this.#freeSlab(file.slab);
    return files?.delete(basename(path)) ?? false;
  }

  #takeSlab(minBytes: number): Buffer {
    const sizeBytes = 2 ** Math.ceil(Math.log2(Math.max(minBytes, MIN_SLAB_BYTES)));
    return this.#freeSlabs.get(sizeBytes)?.pop() ?? Buffer.from(new SharedArrayBuffer(sizeBytes));
  }

  #freeSlab(slab: Buffer): void {
    if (!this.#freeSlabs.get(slab.length)?.push(slab)) this.#freeSlabs.set(slab.length, [slab]);
  }
}

export function copyOut(memory: ArrayBufferLike, position: number, sizeBytes: number): Buffer {
  const copy = Buffer.allocUnsafeSlow(sizeBytes);
  copy.set(new Uint8Array(memory, position, sizeBytes));
  return copy;
}
