import { checksumFrame, countOf, stampFrame } from '../frame/envelope.js';
import {
  asRingstationError,
  isDiskFull,
  isOutOfDescriptors,
  messageOf,
  RingstationError,
} from '../support/errors.js';
import type { Volume } from './volume.js';

/** A sync into space that was written before changes no metadata, and takes about half the time. */
const MAX_PREWRITE_BYTES = 256 * 1024;
const MIN_PREWRITE_BYTES = 4096;
/** Ahead of larger frames, writing zeros first costs more than it saves. */
const MAX_PREWRITTEN_FRAME_BYTES = 8192;

/** More than this is synced where it is: writing it twice would cost more than the sync that it saves. */
const MAX_TAIL_BYTES = 64 * 1024;

let zeros: Buffer | undefined;

/**
 * Makes the end of a recovered file durable, from the last byte known to be synced. A sync alone would not do:
 * after one has failed, the page cache goes on showing bytes that it will never write.
 */
export function syncTail(volume: Volume, path: string, tail: Buffer, position: number): void {
  try {
    volume.write(path, tail, position);
  } catch (error) {
    // A copy-on-write file system needs room even for this, and it is the consumers that make room.
    if (!isDiskFull(error)) throw error;
  }
  volume.sync(path);
}

/** The file that frames are being appended to. */
export class FrameFile {
  readonly path: string;
  /** Set once the file's contents are in doubt. It then takes nothing more. */
  failure: RingstationError | undefined;
  sizeBytes: number;

  readonly logId: number;
  readonly #volume: Volume;
  readonly #backgroundSyncs = new Set<Promise<unknown>>();
  #tail: Buffer[] = [];
  #tailBytes = 0;
  /** Durable, here or in the write-ahead log. */
  #syncedBytes: number;
  /** Up to here the file relies on the write-ahead log, or 0 once it has been synced that far. */
  #loggedBytes = 0;
  #writtenBytes: number;
  /** Set while part of a frame that could not be written is still in the file. */
  #hasStrayBytes = false;
  #hasUnsyncedCut = false;
  /** The sequence after the last frame that was appended here. */
  endSequence = 0;
  /** Whether to keep copies of unsynced frames, for the write-ahead log. */
  keepsTail = false;

  /** The file must be synced, and end at `sizeBytes` or hold only zeros after it. */
  constructor(volume: Volume, path: string, logId: number, sizeBytes: number) {
    this.#volume = volume;
    this.path = path;
    this.logId = logId;
    this.sizeBytes = this.#syncedBytes = sizeBytes;
    this.#writtenBytes = volume.sizeOf(path);
  }

  get unsyncedBytes(): number {
    return this.sizeBytes - this.#syncedBytes;
  }

  get needsCheckpoint(): boolean {
    return this.#loggedBytes > 0;
  }

  /** The volume takes a closed file for a synced one. */
  get mayBeClosed(): boolean {
    return this.unsyncedBytes === 0 && !this.needsCheckpoint && !this.#hasUnsyncedCut;
  }

  /** Whether `takeTail` would give all that is unsynced. */
  get hasTail(): boolean {
    return !this.failure && this.#tailBytes > 0 && this.#tailBytes >= this.unsyncedBytes;
  }

  /** Stamps the frame in place and writes it. If this throws, the file's frames are as they were. */
  append(frame: Buffer, sequence: number, timeMs: number): void {
    if (this.failure) throw this.failure;
    if (this.#hasStrayBytes) this.cutAt(this.sizeBytes);
    stampFrame(frame, this.logId, sequence, timeMs, this.#syncedBytes);
    if (this.#volume.needsChecksums) checksumFrame(frame);
    const end = this.sizeBytes + frame.length;
    if (end > this.#writtenBytes && frame.length <= MAX_PREWRITTEN_FRAME_BYTES && this.unsyncedBytes === 0) {
      this.prewrite(Math.max(frame.length, Math.min(this.sizeBytes, MAX_PREWRITE_BYTES), MIN_PREWRITE_BYTES));
    }
    try {
      this.#volume.write(this.path, frame, this.sizeBytes);
    } catch (error) {
      if (!isOutOfDescriptors(error)) this.#takeBack(error);
      throw error;
    }
    this.sizeBytes = end;
    this.endSequence = sequence + countOf(frame);
    this.#writtenBytes = Math.max(this.#writtenBytes, end);
    if (!this.keepsTail) return;
    if (this.unsyncedBytes > MAX_TAIL_BYTES) return this.#dropTail();
    this.#tail.push(Buffer.from(frame));
    this.#tailBytes += frame.length;
  }

  /** The last frames, for the write-ahead log. */
  takeTail(): Buffer[] {
    const tail = this.#tail;
    this.#dropTail();
    this.#loggedBytes = this.sizeBytes;
    return tail;
  }

  noteDurable(sizeBytes: number): void {
    this.#syncedBytes = Math.max(this.#syncedBytes, sizeBytes);
  }

  /** Makes sure, if the disk allows, that `roomBytes` after the last frame are allocated. */
  prewrite(roomBytes: number): void {
    const missingBytes = this.sizeBytes + roomBytes - this.#writtenBytes;
    if (!this.#volume.isDurable || missingBytes <= 0) return;
    zeros ??= Buffer.alloc(MAX_PREWRITE_BYTES);
    try {
      this.#volume.write(this.path, zeros.subarray(0, missingBytes), this.#writtenBytes);
      this.#writtenBytes += missingBytes;
    } catch {
      // The append that follows finds out whether there is room for what matters.
    }
  }

  cutAt(sizeBytes: number): void {
    this.#hasUnsyncedCut = true;
    this.#volume.truncate(this.path, sizeBytes);
    this.#hasStrayBytes = false;
    this.sizeBytes = this.#writtenBytes = sizeBytes;
  }

  cutUnsynced(): void {
    this.cutAt(this.#syncedBytes);
  }

  sync(): void {
    if (this.failure) throw this.failure;
    this.#dropTail();
    try {
      this.#volume.sync(this.path);
    } catch (error) {
      throw this.fail(error);
    }
    this.#hasUnsyncedCut = false;
    this.#noteSynced(this.sizeBytes);
  }

  /** `isApart` is for a sync that the file's writer does not wait for, and whose failure it must still hear. */
  async syncInBackground(isApart = false): Promise<void> {
    const { sizeBytes } = this;
    if (this.failure) throw this.failure;
    this.#dropTail();
    const sync = this.#volume
      .syncInBackground(this.path, isApart)
      .catch((error: unknown) => this.fail(error));
    this.#backgroundSyncs.add(sync);
    await sync;
    this.#backgroundSyncs.delete(sync);
    // Of two syncs that overlap, the kernel tells only one about a failure.
    if (this.#backgroundSyncs.size > 0) await Promise.all(this.#backgroundSyncs);
    if (this.failure) throw this.failure;
    this.#noteSynced(sizeBytes);
  }

  /** Leaves the file synced, with nothing after its last frame. */
  finish(): void {
    if (this.#volume.sizeOf(this.path) > this.sizeBytes) this.cutAt(this.sizeBytes);
    this.sync();
    this.#volume.close(this.path);
  }

  #noteSynced(sizeBytes: number): void {
    this.noteDurable(sizeBytes);
    if (sizeBytes >= this.#loggedBytes) this.#loggedBytes = 0;
  }

  #dropTail(): void {
    if (this.#tailBytes > 0) this.#tail = [];
    this.#tailBytes = 0;
  }

  #takeBack(cause: unknown): void {
    try {
      this.cutAt(this.sizeBytes);
    } catch {
      this.#hasStrayBytes = true;
      const { code, message } = asRingstationError(cause);
      throw new RingstationError(code, message, { cause, mayBeStored: true });
    }
  }

  /** A sync is never retried: after a failure the kernel may have dropped the pages, and would report success. */
  fail(cause: unknown): RingstationError {
    const message = `Could not make ${this.path} durable (${messageOf(cause)}). It takes no writes until the broker is reopened.`;
    return (this.failure ??= new RingstationError('STORAGE_FAILED', message, { cause, mayBeStored: true }));
  }
}
