import { basename, dirname } from 'node:path';
import { copyInto, copyOut } from '../support/bytes.js';
import type { MemorySource, Volume } from './volume.js';

interface Slab {
  bytes: Buffer;
  source: MemorySource;
}

interface MemoryFile {
  slab: Slab;
  sizeBytes: number;
}

const MIN_SLAB_BYTES = 1024;
/** Holds the generation, and keeps the file's bytes aligned. */
const SLAB_HEADER_BYTES = 64;

/**
 * Files in shared memory, for memory stations. Slabs are reused, because the garbage collector does not
 * count shared memory and would let freed ones pile up.
 */
export class MemoryVolume implements Volume {
  readonly isDurable = false;
  readonly isReadOnly = false;
  readonly needsChecksums: boolean;
  slabBytes = 0;
  readonly #files = new Map<string, MemoryFile>();
  readonly #freeSlabs = new Map<number, Slab[]>();

  constructor({ mayBeArchived }: { mayBeArchived: boolean }) {
    this.needsChecksums = mayBeArchived;
  }

  create(path: string, expectedBytes: number): void {
    this.remove(path);
    this.#files.set(path, { slab: this.#takeSlab(expectedBytes), sizeBytes: 0 });
  }

  write(path: string, bytes: Uint8Array, position: number): void {
    const file = this.#file(path);
    const end = position + bytes.length;
    if (end > file.slab.bytes.length) {
      const slab = this.#takeSlab(end);
      file.slab.bytes.copy(slab.bytes, 0, 0, file.sizeBytes);
      this.#freeSlab(file.slab);
      file.slab = slab;
    }
    copyInto(file.slab.bytes, position, bytes);
    file.sizeBytes = Math.max(file.sizeBytes, end);
  }

  truncate(path: string, sizeBytes: number): void {
    this.#file(path).sizeBytes = sizeBytes;
  }

  read(path: string, position: number, sizeBytes: number): Buffer {
    const file = this.#file(path);
    return readMemory(file.slab.source, position, Math.min(sizeBytes, file.sizeBytes - position));
  }

  sizeOf(path: string): number {
    return this.#file(path).sizeBytes;
  }

  sourceOf(path: string): MemorySource {
    return this.#file(path).slab.source;
  }

  list(directory: string): string[] {
    return [...this.#files.keys()]
      .filter((path) => dirname(path) === directory)
      .map((path) => basename(path));
  }

  /** Only for files. */
  rename(from: string, to: string): void {
    this.remove(to);
    this.#files.set(to, this.#file(from));
    this.#files.delete(from);
  }

  /** Only for files. */
  remove(path: string): void {
    const file = this.#files.get(path);
    if (file) this.#freeSlab(file.slab);
    this.#files.delete(path);
  }

  makeDirectory(): void {}
  sync(): void {}
  async syncInBackground(): Promise<void> {}
  syncDirectory(): void {}
  close(): void {}

  #file(path: string): MemoryFile {
    return this.#files.get(path)!;
  }

  #takeSlab(minBytes: number): Slab {
    const sizeBytes = 2 ** Math.ceil(Math.log2(Math.max(minBytes, MIN_SLAB_BYTES)));
    const reused = this.#freeSlabs.get(sizeBytes)?.pop();
    if (!reused) this.slabBytes += sizeBytes;
    const memory = reused?.source.memory ?? new SharedArrayBuffer(SLAB_HEADER_BYTES + sizeBytes);
    // Precedes every write of the new file, so that a reader who copies any of them also sees the change.
    const generation = (Atomics.add(new Int32Array(memory, 0, 1), 0, 1) + 1) | 0;
    return { bytes: Buffer.from(memory, SLAB_HEADER_BYTES), source: { memory, generation } };
  }

  #freeSlab(slab: Slab): void {
    if (!this.#freeSlabs.get(slab.bytes.length)?.push(slab)) this.#freeSlabs.set(slab.bytes.length, [slab]);
  }
}

/** Copies bytes of a memory file. The copy is empty if the slab has been given to another file. */
export function readMemory(
  { memory, generation }: MemorySource,
  position: number,
  sizeBytes: number,
): Buffer {
  const copy = copyOut(memory, SLAB_HEADER_BYTES + position, sizeBytes);
  // Adding 0 is a fence: after a plain load, the copy above could still be under way.
  return Atomics.add(new Int32Array(memory, 0, 1), 0, 0) === generation ? copy : copy.subarray(0, 0);
}
