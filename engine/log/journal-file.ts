import { randomInt } from 'node:crypto';
import { checksumFrame, countOf, stampFrame, syncedBytesOf } from '../frame/envelope.js';
import { FrameBuilder } from '../frame/frame-builder.js';
import { Frame } from '../frame/frame.js';
import { decodeHeader, encodeFile, exists, HEADER_BYTES, readWhole } from './file-header.js';
import { replaceFile } from './file-replacement.js';
import { FrameFile, syncTail } from './frame-file.js';
import { judgeTail, scanFrames } from './frame-scan.js';
import type { Volume } from './volume.js';

/** Lets consumers go on saving their progress for a while after the disk has filled up. */
const ROOM_AHEAD_BYTES = 128 * 1024;

/** A file of text entries. Those written together survive a crash together, or not at all. */
export class JournalFile {
  readonly #volume: Volume;
  readonly #path: string;
  #file: FrameFile | undefined;
  #sequence = 1;

  constructor(volume: Volume, path: string) {
    this.#volume = volume;
    this.#path = path;
  }

  /** Infinity when the file must be rewritten before anything is appended. */
  get sizeBytes(): number {
    return this.#file && !this.#file.failure ? this.#file.sizeBytes : Infinity;
  }

  /** Visits every entry up to the first damage. Returns false if there was damage that no crash explains. */
  recover(visit: (entry: string) => void): boolean {
    const [volume, path] = [this.#volume, this.#path];
    if (!exists(volume, path)) return true;
    const bytes = readWhole(volume, path);
    const [logId] = decodeHeader('journal', bytes, path) ?? [];
    if (logId === undefined) return false;

    let syncedBytes = HEADER_BYTES;
    const goodBytes = scanFrames(bytes, HEADER_BYTES, logId, 1, (at) => {
      const frame = new Frame(bytes, at);
      for (let row = 0; row < frame.count; row++) visit(frame.payloads.textAt(row));
      this.#sequence = frame.end;
      syncedBytes = syncedBytesOf(bytes, at);
    });
    const tail = judgeTail(bytes, goodBytes, logId);
    if (tail.kind !== 'clean') volume.truncate(path, goodBytes);
    syncTail(volume, path, bytes.subarray(syncedBytes, goodBytes), syncedBytes);
    this.#file = new FrameFile(volume, path, logId, goodBytes);
    // The first frame is put in place whole, so no crash explains its loss.
    return tail.kind !== 'corrupt' && goodBytes > HEADER_BYTES;
  }

  async append(entries: Iterable<string>): Promise<void> {
    const file = this.#file!;
    const frame = frameOf(entries);
    file.append(frame, this.#sequence, Date.now());
    this.#sequence += countOf(frame);
    this.#keepRoomAhead();
    await file.syncInBackground();
  }

  rewrite(entries: Iterable<string>): void {
    const logId = randomInt(1, 2 ** 32);
    const frame = frameOf(entries);
    stampFrame(frame, logId, 1, Date.now(), HEADER_BYTES);
    checksumFrame(frame);
    // Should this fail after its rename, the old file's size and id would be wrong for the new one.
    this.#file = undefined;
    replaceFile(this.#volume, this.#path, Buffer.concat([encodeFile('journal', [logId]), frame]));
    this.#file = new FrameFile(this.#volume, this.#path, logId, HEADER_BYTES + frame.length);
    this.#sequence = 1 + countOf(frame);
    this.#keepRoomAhead();
  }

  #keepRoomAhead(): void {
    const file = this.#file!;
    file.prewrite(ROOM_AHEAD_BYTES - (file.sizeBytes % (ROOM_AHEAD_BYTES / 2)));
  }
}

function frameOf(entries: Iterable<string>): Buffer {
  const builder = new FrameBuilder();
  for (const entry of entries) builder.add(entry, undefined);
  return builder.finish();
}
