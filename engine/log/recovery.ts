/*
 * What opening a log does about each state that it can find.
 *
 *  Found                                          Cause                       Done
 *  a .tmp file                                    crash while writing it      removed
 *  both forms of a segment                        crash while compressing     the plain one is removed
 *  a missing or damaged index                     it is never synced          rebuilt
 *  zeros after the last frame                     prewritten space            kept
 *  other bytes there, not known to be synced      torn by a crash             moved to a .torn file, reported
 *  other bytes there, synced says a later frame   damage                      CORRUPT_DATA
 *  no first frame in the last segment             damage                      CORRUPT_DATA
 *  sequences in no segment and no tombstone       a lost segment              CORRUPT_DATA
 *  a last segment that was sealed                 its successor is lost       CORRUPT_DATA
 */
import { join } from 'node:path';
import { countOf, syncedBytesOf } from '../frame/envelope.js';
import { type Stamp, VOLATILE_PREFIX } from '../frame/frame.js';
import { isDiskFull } from '../support/errors.js';
import { type Range, RangeSet } from '../support/range-set.js';
import { damageError } from './damage.js';
import { encodeFile, HEADER_BYTES, readWhole } from './file-header.js';
import { replaceFile, TEMPORARY_SUFFIX } from './file-replacement.js';
import { syncTail } from './frame-file.js';
import { judgeTail, scanFrames } from './frame-scan.js';
import { readSummary } from './index-file.js';
import type { SegmentIndex } from './segment-index.js';
import { noteStamps } from './segment-opening.js';
import {
  indexFromHeader,
  removeSegmentFiles,
  Segment,
  type SegmentName,
  segmentNamesIn,
  segmentPath,
} from './segment.js';
import { STARTED, tombstonesIn } from './tombstones.js';
import type { Volume } from './volume.js';

interface RecoveredLog {
  sealed: Segment[];
  /** Synced, and free of any torn tail. Undefined for a log that has never been written. */
  active: { path: string; index: SegmentIndex; isMarkedSynced: boolean } | undefined;
  gone: RangeSet;
  skipped: Range[];
  stamps: Map<string, Stamp>;
}

export function recoverLog(volume: Volume, directory: string, warn: (message: string) => void): RecoveredLog {
  const fileNames = volume.list(directory);
  const skipped = tombstonesIn(fileNames, 'skipped');
  const gone = new RangeSet([...tombstonesIn(fileNames, 'gone'), ...skipped]);
  const stamps = new Map<string, Stamp>();
  const found = segmentNamesIn(fileNames);
  const names = found.filter((name, index) => found[index + 1]?.base !== name.base);
  const missing = (base: number, to: number): Error =>
    damageError(segmentPath(directory, { base, compressed: false }), 'is missing', base, to);

  const last = names.at(-1);
  if (!last) {
    if (gone.size > 0 || fileNames.includes(STARTED)) throw missing(gone.firstAbsent(1), Infinity);
    return { sealed: [], active: undefined, gone, skipped, stamps };
  }
  if (last.compressed || readSummary(volume, segmentPath(directory, last))) {
    throw missing(Segment.openSealed(volume, directory, last).summary.end, Infinity);
  }

  // A process that crashed may have left renames unsynced, and what is indexed or removed below depends on them.
  volume.syncDirectory(directory);
  const sealed: Segment[] = [];
  let end = 1;
  for (const name of names) {
    for (const [from, to] of gone.gaps(end, name.base)) throw missing(from, to);
    if (name === last) break;
    sealed.push(Segment.openSealed(volume, directory, name));
    end = sealed.at(-1)!.summary.end;
  }
  const active = recoverActive(volume, directory, last, stamps, warn);

  for (const name of found)
    if (!names.includes(name)) removeSegmentFiles(volume, segmentPath(directory, name));
  for (const name of fileNames) if (name.endsWith(TEMPORARY_SUFFIX)) volume.remove(join(directory, name));
  return { sealed, active, gone, skipped, stamps };
}

function recoverActive(
  volume: Volume,
  directory: string,
  name: SegmentName,
  stamps: Map<string, Stamp>,
  warn: (message: string) => void,
): RecoveredLog['active'] {
  const path = segmentPath(directory, name);
  const bytes = readWhole(volume, path);
  const index = indexFromHeader(bytes, path, name);
  const { summary } = index;
  let isMarkedSynced = false;
  let syncedBytes = HEADER_BYTES;
  const goodBytes = scanFrames(bytes, HEADER_BYTES, summary.logId, name.base, (at) => {
    index.addFrame(bytes, at);
    syncedBytes = syncedBytesOf(bytes, at);
    isMarkedSynced = countOf(bytes, at) === 0 && syncedBytes === at;
    noteStamps(stamps, bytes, at);
  });

  for (const source of stamps.keys()) if (source.startsWith(VOLATILE_PREFIX)) stamps.delete(source);

  const tail = judgeTail(bytes, goodBytes, summary.logId);
  if (tail.kind === 'corrupt')
    throw damageError(path, `is damaged at byte ${goodBytes}`, summary.end, tail.resumesAt);
  // The first frame is put in place whole, so no crash explains its loss, and it holds the log's stamps.
  if (goodBytes === HEADER_BYTES)
    throw damageError(path, `is damaged at byte ${goodBytes}`, name.base, Infinity);
  if (tail.kind === 'torn') {
    const asidePath = `${path}.${goodBytes}-${Date.now()}.torn`;
    let fate = `Those bytes are now in ${asidePath}.`;
    try {
      replaceFile(
        volume,
        asidePath,
        encodeFile('torn', [summary.logId, name.base, goodBytes], bytes.subarray(goodBytes)),
      );
    } catch (error) {
      // The station must open, because its consumers are what frees the disk.
      if (!isDiskFull(error)) throw error;
      fate = 'The disk had no room for a copy of those bytes.';
    }
    volume.truncate(path, goodBytes);
    warn(`${path} ended in an unfinished write, after sequence ${summary.end - 1}. ${fate}`);
  }
  // After a process crash the tail is only in the page cache, and nobody may read what a power cut could take back.
  syncTail(volume, path, bytes.subarray(syncedBytes, goodBytes), syncedBytes);
  return { path, index, isMarkedSynced };
}
