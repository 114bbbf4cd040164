import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { checkDataDirectory, DirectoryLock } from '../../../log/directory-lock.js';
import { DiskVolume } from '../../../log/disk-volume.js';
import { readWhole } from '../../../log/file-header.js';
import { replaceFile } from '../../../log/file-replacement.js';
import { replayWal } from '../../../log/wal/replay.js';
import type { StationSettings } from '../../../protocol/settings.js';
import { ignore } from '../../../support/promises.js';
import { nextTurn } from '../../../support/time.js';
import type { Mending } from './own-files.js';
import { survey, type VerifyReport } from './survey.js';

export interface RepairReport extends VerifyReport {
  /** The folder that holds the damaged files as they were, and this report. Undefined if nothing was damaged. */
  movedTo: string | undefined;
}

export async function repairDirectory(
  dataDir: string,
  stationDefaults: StationSettings,
): Promise<RepairReport> {
  checkDataDirectory(dataDir);
  const lock = new DirectoryLock(dataDir);
  const volume = new DiskVolume();
  try {
    const { report, findings } = await survey(dataDir);
    if (report.ok) return { ...report, movedTo: undefined };

    const movedTo = join(dataDir, 'damaged', new Date().toISOString().replaceAll(':', '-'));
    const keep = (name: string, bytes: Uint8Array): void => {
      volume.makeDirectory(dirname(join(movedTo, name)));
      replaceFile(volume, join(movedTo, name), bytes);
    };
    // First, because once a log is mended nothing else says which of its missing sequences were lost.
    keep('report.json', Buffer.from(JSON.stringify(report.damage, undefined, 2)));
    const advice: string[] = [];
    const mending: Mending = {
      volume,
      stationDefaults,
      setAside: (path) => existsSync(path) && keep(relative(dataDir, path), readWhole(volume, path)),
      note: (text) => advice.push(text),
    };
    // The findings are about segments as a replay leaves them, and no later replay may write into a mended one.
    for (const { error } of replayWal(volume, dataDir, ignore).values()) throw error;
    lock.markVersion();
    for (const { mend } of findings) {
      mend(mending);
      await nextTurn();
    }
    const { ok, stations, messages } = (await survey(dataDir)).report;
    return { ok, stations, messages, damage: report.damage, notes: advice, movedTo };
  } finally {
    await volume.closeAll();
    lock.release();
  }
}
