import nodeFs from 'node:fs';
import { dirname, sep } from 'node:path';
import { systemCodeOf } from '../support/errors.js';
import { Conditions, Deferred, ignore } from '../support/promises.js';
import type { Volume } from './volume.js';

/** The calls that reach the operating system, so that a test can make them fail. */
export type FileSystem = Pick<
  typeof nodeFs,
  | 'openSync'
  | 'closeSync'
  | 'readSync'
  | 'writeSync'
  | 'ftruncateSync'
  | 'fsyncSync'
  | 'fdatasync'
  | 'fdatasyncSync'
  | 'statSync'
  | 'readdirSync'
  | 'mkdirSync'
  | 'renameSync'
  | 'rmSync'
>;

interface OpenFile {
  readonly fd: number;
  changes: number;
  syncedChanges: number;
  backgroundSyncs: number;
  closeWhenSynced: boolean;
}

export const MAX_OPEN_FILES = 128;
/** libuv has four threads, which the program needs too. */
const MAX_BACKGROUND_SYNCS = 3;

export class DiskVolume implements Volume {
  readonly isDurable = true;
  readonly isReadOnly: boolean = false;
  readonly needsChecksums = true;
  readonly #fs: FileSystem;
  /** Runs before each change, and throws to forbid it. */
  guard: () => void = ignore;
  /** Least recently opened first. */
  readonly #open = new Map<string, OpenFile>();
  /** The kernel reports a failed sync once. These came up while making room, and are kept for the file's owner. */
  readonly #syncFailures = new Map<string, unknown>();
  readonly #waitingToSync: Deferred[] = [];
  readonly #quiet = new Conditions();
  #backgroundSyncs = 0;

  constructor(fs: FileSystem = nodeFs) {
    this.#fs = fs;
  }

  create(path: string): void {
    this.#forget(path);
    this.#file(path, 'w');
  }

  write(path: string, bytes: Uint8Array, position: number): void {
    const file = this.#file(path);
    file.changes++;
    for (let written = 0; written < bytes.length;) {
      written += this.#fs.writeSync(file.fd, bytes, written, bytes.length - written, position + written);
    }
  }

  truncate(path: string, sizeBytes: number): void {
    const file = this.#file(path);
    file.changes++;
    this.#fs.ftruncateSync(file.fd, sizeBytes);
  }

  sync(path: string): void {
    if (this.#syncFailures.has(path)) throw this.#syncFailures.get(path);
    // A file that is not open was synced when it was closed, so a sync never needs a new descriptor.
    const file = this.#open.get(path);
    if (!file) return;
    this.#fs.fdatasyncSync(file.fd);
    file.syncedChanges = file.changes;
  }

  async syncInBackground(path: string, isApart = false): Promise<void> {
    if (this.#backgroundSyncs < MAX_BACKGROUND_SYNCS) this.#backgroundSyncs++;
    else {
      const turn = new Deferred();
      this.#waitingToSync.push(turn);
      await turn.promise;
    }
    try {
      // A file that is not open was synced when it was closed, or has been removed.
      const file = this.#open.get(path);
      if (file) await (isApart ? this.#syncApart(path, file) : this.#syncOpenFile(file));
      if (this.#syncFailures.has(path)) throw this.#syncFailures.get(path);
    } finally {
      const next = this.#waitingToSync.shift();
      if (next) next.resolve();
      else this.#backgroundSyncs--;
      this.#quiet.check();
    }
  }

  close(path: string): void {
    const file = this.#open.get(path);
    if (!file) return;
    this.#open.delete(path);
    if (file.backgroundSyncs > 0) file.closeWhenSynced = true;
    else this.#fs.closeSync(file.fd);
  }

  async closeAll(): Promise<void> {
    await this.#quiet.until(() => this.#backgroundSyncs === 0);
    for (const path of this.#open.keys()) this.close(path);
  }

  read(path: string, position: number, sizeBytes: number): Buffer {
    const fd = this.#fs.openSync(path, 'r');
    try {
      const bytes = Buffer.allocUnsafeSlow(sizeBytes);
      for (let filled = 0; filled < sizeBytes;) {
        const count = this.#fs.readSync(fd, bytes, filled, sizeBytes - filled, position + filled);
        if (count === 0) return bytes.subarray(0, filled);
        filled += count;
      }
      return bytes;
    } finally {
      this.#fs.closeSync(fd);
    }
  }

  sizeOf(path: string): number {
    return this.#fs.statSync(path).size;
  }

  sourceOf(path: string): string {
    return path;
  }

  list(directory: string): string[] {
    try {
      return this.#fs.readdirSync(directory);
    } catch (error) {
      if (systemCodeOf(error) === 'ENOENT') return [];
      throw error;
    }
  }

  makeDirectory(directory: string): void {
    // A level is made only once the one above it is durable, so a crash leaves at most the deepest unsynced.
    if (!this.#fs.statSync(directory, { throwIfNoEntry: false })) {
      this.makeDirectory(dirname(directory));
      this.#fs.mkdirSync(directory, { recursive: true });
    }
    try {
      this.syncDirectory(dirname(directory));
    } catch (error) {
      // A parent that this user may only pass through, such as /home, cannot be synced and is not ours to change.
      if (systemCodeOf(error) !== 'EACCES') throw error;
    }
  }

  syncDirectory(directory: string): void {
    // Windows cannot sync a directory, and NTFS journals its entries.
    if (process.platform === 'win32') return;
    const fd = this.#fs.openSync(directory, 'r');
    try {
      this.#fs.fsyncSync(fd);
    } finally {
      this.#fs.closeSync(fd);
    }
  }

  rename(from: string, to: string): void {
    this.guard();
    this.#forget(from);
    this.#forget(to);
    this.#fs.renameSync(from, to);
  }

  remove(path: string): void {
    this.guard();
    this.#forget(path);
    this.#fs.rmSync(path, { recursive: true, force: true });
  }

  /** The kernel tells each descriptor of a failure once, so this sync has one of its own. */
  async #syncApart(path: string, file: OpenFile): Promise<void> {
    let fd: number;
    try {
      fd = this.#fs.openSync(path, 'r+');
    } catch {
      return this.sync(path);
    }
    await this.#syncOpenFile(file, fd).finally(() => this.#fs.closeSync(fd));
  }

  async #syncOpenFile(file: OpenFile, fd = file.fd): Promise<void> {
    file.backgroundSyncs++;
    const changesBefore = file.changes;
    const error = await new Promise<Error | null>((resolve) => this.#fs.fdatasync(fd, resolve));
    if (--file.backgroundSyncs === 0 && file.closeWhenSynced) this.#fs.closeSync(file.fd);
    if (error) throw error;
    file.syncedChanges = changesBefore;
  }

  #file(path: string, flags = 'r+'): OpenFile {
    this.guard();
    let file = this.#open.get(path);
    if (!file) {
      if (this.#open.size >= MAX_OPEN_FILES) this.#closeOne();
      file = {
        fd: this.#fs.openSync(path, flags),
        changes: 0,
        syncedChanges: 0,
        backgroundSyncs: 0,
        closeWhenSynced: false,
      };
      this.#open.set(path, file);
    }
    return file;
  }

  /** The oldest file that needs no sync, or else the oldest. */
  #closeOne(): void {
    for (const [path, { changes, syncedChanges }] of this.#open)
      if (changes === syncedChanges) return this.close(path);
    const path = this.#open.keys().next().value!;
    try {
      this.sync(path);
    } catch (error) {
      this.#syncFailures.set(path, error);
    }
    this.close(path);
  }

  #forget(path: string): void {
    const isAffected = (other: string): boolean => other === path || other.startsWith(path + sep);
    for (const other of this.#open.keys()) if (isAffected(other)) this.close(other);
    for (const other of this.#syncFailures.keys()) if (isAffected(other)) this.#syncFailures.delete(other);
  }
}
