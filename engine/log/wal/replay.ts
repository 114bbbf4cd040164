import { join } from 'node:path';
import {
  checksumFrame,
  ENVELOPE_BYTES,
  logIdOf,
  sequenceOf,
  sizeOf,
  stampFrame,
} from '../../frame/envelope.js';
import { markerFrame } from '../../frame/frame-builder.js';
import { isDiskFull, isOutOfDescriptors } from '../../support/errors.js';
import { ignore } from '../../support/promises.js';
import { decodeHeader, exists, HEADER_BYTES, readWhole } from '../file-header.js';
import { intactFramesIn, isAllZeros, judgeTail, scanFrames } from '../frame-scan.js';
import { endOfPatches, patched, type Patch } from '../patches.js';
import { NO_RESERVE } from '../reserve.js';
import type { Volume } from '../volume.js';
import { walEntriesIn, type WalEntry } from './wal-frame.js';
import { WAL_FOLDER } from './write-ahead-log.js';

/** What the write-ahead log has of one segment. */
export interface LoggedSegment {
  readonly path: string;
  readonly logId: number;
  readonly patches: Patch[];
  endOffset: number;
  endSequence: number;
}

export interface WalContents {
  segments: LoggedSegment[];
  /** The files in which an intact frame follows bytes that are none. */
  damagedPaths: string[];
  /** For each file that ends in bytes which are no frame, what the last frame before them lists. */
  tornEnds: Map<string, WalEntry[]>;
}

/** Why a segment could not be given its frames. */
export interface ReplayFailure {
  error: unknown;
  /** It shows them all the same, though they may be in the page cache only. */
  isWhole: boolean;
}

export function walNamesIn(volume: Volume, dataDir: string): string[] {
  return volume.list(join(dataDir, WAL_FOLDER)).filter((name) => /^\d+\.wal(?:\.tmp)?$/.test(name));
}

/** Frames never change once they are in a segment, so the order of the files does not matter. */
export function readWal(volume: Volume, dataDir: string, names: string[]): WalContents {
  const segments = new Map<string, LoggedSegment>();
  const damagedPaths: string[] = [];
  const tornEnds = new Map<string, WalEntry[]>();
  const note = ({ logId, path, endOffset, endSequence }: WalEntry): LoggedSegment => {
    const key = `${logId} ${path.toString()}`;
    let segment = segments.get(key);
    if (!segment) {
      segment = { path: join(dataDir, path.toString()), logId, patches: [], endOffset, endSequence };
      segments.set(key, segment);
    }
    return endOffset > segment.endOffset ? Object.assign(segment, { endOffset, endSequence }) : segment;
  };
  for (const name of names) {
    const path = join(dataDir, WAL_FOLDER, name);
    const file = readWhole(volume, path);
    let [lastAt, end, isDamaged] = [0, HEADER_BYTES, false];
    for (const at of intactFramesIn(file, HEADER_BYTES, Number.parseInt(name, 10))) {
      isDamaged ||= at !== end;
      [lastAt, end] = [at, at + sizeOf(file, at)];
      for (const entry of walEntriesIn(file, at, true)) {
        const bytes = entry.frames[0]!;
        note(entry).patches.push({ offset: entry.endOffset - bytes.length, bytes });
      }
    }
    if (!isAllZeros(file.subarray(end)))
      tornEnds.set(path, lastAt > 0 ? [...walEntriesIn(file, lastAt, false)] : []);
    if (!isDamaged) continue;
    damagedPaths.push(path);
    for (const entry of walEntriesIn(file, lastAt, false)) note(entry);
  }
  return { segments: [...segments.values()], damagedPaths, tornEnds };
}

/** All that must be written to the segment. Nothing, if it has been deleted or its name is now another log's. */
export function patchesFor(volume: Volume, segment: LoggedSegment, { damagedPaths }: WalContents): Patch[] {
  const { path, logId, patches } = segment;
  if (!exists(volume, path)) return [];
  const start = volume.read(path, 0, HEADER_BYTES + ENVELOPE_BYTES);
  // The id stands twice, so that damage to one does not cost the frames.
  const isOwn =
    start.length === HEADER_BYTES + ENVELOPE_BYTES &&
    (logIdOf(start, HEADER_BYTES) === logId || decodeHeader('segment', start, path)?.[0] === logId);
  if (!isOwn) return [];
  return damagedPaths.length === 0 ? patches : [...patches, ...lossMarkers(volume, segment)];
}

export function isInPlace(volume: Volume, path: string, patches: Patch[]): boolean {
  const from = patches.reduce((least, { offset }) => Math.min(least, offset), Infinity);
  const end = endOfPatches(patches);
  const read = volume.read(path, from, end - from);
  return patched(read, from, end, patches).equals(read);
}

/**
 * Puts the logged frames back into their segments, and empties the log. Returns why, by path, for each segment
 * that could not be written. The log then stays for the next opening.
 */
export function replayWal(
  volume: Volume,
  dataDir: string,
  warn: (message: string) => void,
  reserve = NO_RESERVE,
): Map<string, ReplayFailure> {
  const failures = new Map<string, ReplayFailure>();
  const directory = join(dataDir, WAL_FOLDER);
  if (!exists(volume, directory)) return failures;
  const names = walNamesIn(volume, dataDir);
  const contents = readWal(volume, dataDir, names);
  for (const path of contents.damagedPaths) warn(describeWalDamage(path));
  for (const [path, entries] of contents.tornEnds) warn(describeTornEnd(path, entries));
  for (const segment of contents.segments) {
    let patches: Patch[] = [];
    try {
      patches = patchesFor(volume, segment, contents);
      if (patches.length > 0) reserve.lendTo(() => writePatches(volume, segment.path, patches));
    } catch (error) {
      if (isOutOfDescriptors(error)) throw error;
      // A copy-on-write file system needs room even for the same bytes, and it is the consumers that make room.
      failures.set(segment.path, {
        error,
        isWhole: isDiskFull(error) && isInPlace(volume, segment.path, patches),
      });
    }
  }
  if (failures.size > 0) return failures;
  for (const name of names) volume.remove(join(directory, name));
  volume.syncDirectory(directory);
  return failures;
}

export const describeWalDamage = (path: string): string =>
  `${path} is damaged. That loses only what is also missing from a segment, whose station then names the sequences.`;

function describeTornEnd(path: string, entries: WalEntry[]): string {
  const ends = entries
    .filter(({ endSequence }) => endSequence > 0)
    .map((entry) => `${entry.path.toString()} up to sequence ${entry.endSequence - 1}`);
  return `${path} ended in an unfinished write. Before that, it had ${ends.join(', ') || 'nothing'}.`;
}

/** Bytes that look right are written too: after a failed sync, the page cache shows what it will never write. */
function writePatches(volume: Volume, path: string, patches: Patch[]): void {
  for (const { offset, bytes } of patches) volume.write(path, bytes, offset);
  volume.sync(path);
  volume.close(path);
}

/**
 * If confirmed frames are in neither place, a frame that says how far the segment was durable. The loss can then
 * not pass for a torn tail, and is damage like any other to recovery, `verify` and `repair`.
 */
function lossMarkers(
  volume: Volume,
  { path, logId, patches, endOffset, endSequence }: LoggedSegment,
): Patch[] {
  const bytes = patched(readWhole(volume, path), 0, endOfPatches(patches), patches);
  const goodBytes = scanFrames(bytes, HEADER_BYTES, logId, sequenceOf(bytes, HEADER_BYTES), ignore);
  if (goodBytes >= endOffset || judgeTail(bytes, goodBytes, logId).kind === 'corrupt') return [];
  const marker = markerFrame([]);
  stampFrame(marker, logId, endSequence, 0, endOffset);
  checksumFrame(marker);
  return [{ offset: 8 * Math.ceil(Math.max(bytes.length, endOffset) / 8), bytes: marker }];
}
