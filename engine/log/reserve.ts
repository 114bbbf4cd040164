import { randomFillSync } from 'node:crypto';
import { ignore } from '../support/promises.js';
import { isDiskFull } from '../support/errors.js';
import { exists } from './file-header.js';
import { createEmptyFile } from './tombstones.js';
import type { Volume } from './volume.js';

const BASE_BYTES = 256 * 1024;

/**
 * A file that only takes up room. Making room on a full disk needs some: a new segment, so that a spent one can go,
 * or a new journal. It is lent for one synchronous step, so this broker's producers never get it.
 */
export class Reserve {
  readonly #volume: Volume;
  readonly #path: string;
  #wantedBytes = BASE_BYTES;
  /** Undefined until the file has been looked at. */
  #sizeBytes: number | undefined;

  constructor(volume: Volume, path: string) {
    this.#volume = volume;
    this.#path = path;
  }

  /** Runs `work`, and if the disk is full, once more with the reserve's room. */
  lendTo<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      if (!isDiskFull(error)) throw error;
    }
    try {
      this.#sizeBytes = undefined;
      createEmptyFile(this.#volume, this.#path);
      return work();
    } finally {
      this.fill();
    }
  }

  /** Makes it large enough to write a file of `sizeBytes`, besides the usual. */
  growFor(sizeBytes: number): void {
    this.#wantedBytes = Math.max(this.#wantedBytes, BASE_BYTES * Math.ceil(0.5 + sizeBytes / BASE_BYTES));
    this.fill();
  }

  /** Takes as much of what is missing as the disk gives. */
  fill(): void {
    if ((this.#sizeBytes ?? 0) >= this.#wantedBytes) return;
    const [volume, path] = [this.#volume, this.#path];
    try {
      if (!exists(volume, path)) volume.create(path, 0);
      const sizeBytes = volume.sizeOf(path);
      // Zeros would take no room on a file system that compresses.
      if (sizeBytes < this.#wantedBytes)
        volume.write(path, randomFillSync(Buffer.allocUnsafe(this.#wantedBytes - sizeBytes)), sizeBytes);
      this.#sizeBytes = this.#wantedBytes;
    } catch {
      // The next save or deletion tries again. Whatever is wrong with the disk shows in the writes that matter.
    }
    volume.close(path);
  }
}

/** Where nothing is on a disk. */
export const NO_RESERVE: Pick<Reserve, 'lendTo' | 'growFor' | 'fill'> = {
  lendTo: (work) => work(),
  growFor: ignore,
  fill: ignore,
};
