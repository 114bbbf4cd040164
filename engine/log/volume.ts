/** Shared memory that holds a file for as long as its first word is `generation`. */
export interface MemorySource {
  memory: SharedArrayBuffer;
  generation: number;
}

/** Where any thread can read a file's bytes: a path on disk, or shared memory. */
export type Source = string | MemorySource;

/** All the file access of a log. Nothing is durable until its file, and its directory entry, is synced. */
export interface Volume {
  readonly isDurable: boolean;
  /** Whether changes are thrown away. */
  readonly isReadOnly: boolean;
  /** Whether what is written here may end up on a disk. */
  readonly needsChecksums: boolean;
  /** Creates or empties a file. `expectedBytes` is a hint. */
  create(path: string, expectedBytes: number): void;
  /** Writes all of `bytes`, or throws having written any part of them. */
  write(path: string, bytes: Uint8Array, position: number): void;
  truncate(path: string, sizeBytes: number): void;
  sync(path: string): void;
  /** With `isApart`, a failure is told to the file's other syncs as well, and not to one of them only. */
  syncInBackground(path: string, isApart?: boolean): Promise<void>;
  /** Says that the file is not about to be written. What is unsynced may stay so. */
  close(path: string): void;

  /** Returns memory of its own, shorter than asked for if the file ends. */
  read(path: string, position: number, sizeBytes: number): Buffer;
  sizeOf(path: string): number;
  sourceOf(path: string): Source;

  /** Empty if the directory is missing. */
  list(directory: string): string[];
  /** Durable on return, with any missing parents. */
  makeDirectory(directory: string): void;
  syncDirectory(directory: string): void;
  rename(from: string, to: string): void;
  /** Removes a file or a whole directory, if it is there. */
  remove(path: string): void;
}
