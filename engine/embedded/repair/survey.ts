import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { StationSettings } from '../../backend/settings.js';
import { Frame } from '../../frame/frame.js';
import { Progress } from '../../group/progress.js';
import { checkDataDirectory } from '../../log/directory-lock.js';
import { inspectLog } from '../../log/inspection.js';
import { Journal, NO_SHELF, type Shelf } from '../../log/journal.js';
import { mend } from '../../log/mending.js';
import { ReadOnlyVolume } from '../../log/read-only-volume.js';
import type { Volume } from '../../log/volume.js';
import { FUNCTIONS_GROUP } from '../../serving/hops/pipeline-record.js';
import { systemCodeOf } from '../../support/errors.js';
import { schemasIn } from '../writer/schema-file.js';
import { readStationFile, STATION_FILE, stationNamesIn, wasNeverCreated } from '../writer/station-file.js';
import { mendJournal, mendSchemas, mendStationFile } from './own-files.js';

export interface Damage {
  /** Undefined for the directory's own files. */
  station: string | undefined;
  /** The log's folder in the station's: '1', '1-inputs', '1-delayed' or 'dead-letters'. */
  log: string | undefined;
  path: string;
  problem: string;
  /** The first and last sequence of each stretch that is lost. The last is Infinity where the end is unknown. */
  lost: [first: number, last: number][];
}

export interface VerifyReport {
  ok: boolean;
  stations: number;
  /** Intact ones, in all logs. Some may have expired and be waiting for deletion. */
  messages: number;
  damage: Damage[];
  /** What needs no repair, or what to do after one. */
  notes: string[];
}

export interface Mending {
  volume: Volume;
  stationDefaults: StationSettings;
  /** Keeps a copy of the file, if there is one. */
  setAside: (path: string) => void;
  note: (text: string) => void;
}

export interface Finding {
  damage: Damage;
  mend: (mending: Mending) => void;
}

const LOG_NAME = /^(?:\d+(?:-inputs|-delayed)?|dead-letters)$/;

/** Reads everything in a data directory, and says how each fault would be mended. */
export async function survey(dataDir: string): Promise<{ report: VerifyReport; findings: Finding[] }> {
  checkDataDirectory(dataDir);
  const volume = new ReadOnlyVolume();
  const findings: Finding[] = [];
  const notes: string[] = [];
  const found = (path: string, station: string | undefined, mend: Finding['mend']): void => {
    const problem = existsSync(path) ? 'is damaged' : 'is missing';
    findings.push({ damage: { station, log: undefined, path, problem, lost: [] }, mend });
  };

  const stationsDirectory = join(dataDir, 'stations');
  const names = stationNamesIn(volume, stationsDirectory);
  const records = names.map((name) =>
    unlessDamaged(() => readStationFile(volume, join(stationsDirectory, name))),
  );
  // Read before the logs, so that beside a running app no position lies past their ends.
  const journalPath = join(dataDir, 'journal');
  const journal = intactJournal(volume, journalPath);
  if (!journal.isSound || (names.length > 0 && !existsSync(journalPath)))
    found(journalPath, undefined, (mending) => mendJournal(mending, journalPath));
  const unclaimedIds = journal.state.shelfNames.filter((id) => !records.some((record) => record?.id === id));

  const schemasPath = join(dataDir, 'schemas');
  const schemas = unlessDamaged(() => schemasIn(volume, dataDir));
  let [messages, lastSchemaId] = [0, 0];
  const noteSchemas = (bytes: Buffer): void => {
    for (const id of new Frame(bytes).schemaIds ?? []) lastSchemaId = Math.max(lastSchemaId, id);
  };

  for (const [index, station] of names.entries()) {
    const directory = join(stationsDirectory, station);
    const record = records[index];
    if (!record) {
      const isOnlyOne = records.filter((other) => !other).length === 1;
      found(join(directory, STATION_FILE), station, (mending) =>
        mendStationFile(mending, directory, { journal: journal.state, unclaimedIds, isOnlyOne }),
      );
    }
    const seenEnds = seenEndsOn(record ? journal.state.shelf(record.id) : NO_SHELF);
    const logs = new Set([
      ...volume.list(directory).filter((name) => LOG_NAME.test(name)),
      ...seenEnds.keys(),
    ]);
    for (const log of [...logs].toSorted()) {
      const logDirectory = join(directory, log);
      const inspection = await inspectLog(volume, logDirectory, seenEnds.get(log) ?? 1, noteSchemas);
      // A running app may have destroyed the station meanwhile.
      if (wasNeverCreated(volume, directory)) break;
      messages += inspection.messages;
      notes.push(...inspection.notes);
      for (const fault of inspection.faults) {
        const { path, problem } = fault;
        findings.push({
          damage: { station, log, path, problem, lost: fault.lost.map(([from, to]) => [from, to - 1]) },
          mend: (mending) => mend(mending.volume, logDirectory, fault, mending.setAside),
        });
      }
    }
  }

  const schemaNames = [...new Set(records.flatMap((record) => record?.settings.schemaName || []))];
  if (!schemas || (!existsSync(schemasPath) && lastSchemaId + schemaNames.length > 0))
    found(schemasPath, undefined, (mending) => mendSchemas(mending, schemasPath, lastSchemaId, schemaNames));

  const damage = findings.map((finding) => finding.damage);
  return { report: { ok: damage.length === 0, stations: names.length, messages, damage, notes }, findings };
}

/** The directory's own format version has been checked, so another one in a file is damage. */
function unlessDamaged<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (['CORRUPT_DATA', 'NEWER_FORMAT'].includes(systemCodeOf(error)!)) return undefined;
    throw error;
  }
}

/** A journal that is being written can look damaged once. */
function intactJournal(
  volume: Volume,
  path: string,
): { state: Pick<Journal, 'shelf' | 'shelfNames'>; isSound: boolean } {
  for (let attempt = 1; ; attempt++) {
    let isSound = true;
    const state = unlessDamaged(() => new Journal(volume, path, () => (isSound = false)));
    if (!state) return { state: { shelf: () => NO_SHELF, shelfNames: [] }, isSound: false };
    if (isSound || attempt === 3) return { state, isSound };
  }
}

/** By log, the sequence after the last one that the journal speaks of. */
function seenEndsOn({ keys, records }: Shelf): Map<string, number> {
  const ends = new Map<string, number>();
  for (const key of keys()) {
    const [, group, partition, removedFrom] = /^(?:group\/(.+)\/([1-9]\d*)|removed\/(.+))$/.exec(key) ?? [];
    const log = removedFrom ?? (group === FUNCTIONS_GROUP ? `${partition}-inputs` : partition);
    if (!log) continue;
    const end = [...new Progress({ ...NO_SHELF, records }, key).settled].at(-1)?.[1] ?? 1;
    if (end > (ends.get(log) ?? 1)) ends.set(log, end);
  }
  return ends;
}
