import { statSync } from 'node:fs';
import { join } from 'node:path';
import { Journal, NO_SHELF } from '../../log/journal.js';
import { rereading } from '../../log/rereading.js';
import { NO_RESERVE } from '../../log/reserve.js';
import { segmentNamesIn, segmentPath } from '../../log/segment.js';
import type { Volume } from '../../log/volume.js';
import { startedAfresh } from '../../serving/hops/pipeline-record.js';
import type { StationRecord } from '../../serving/station-record.js';
import { stationDestroyed } from '../../support/common-errors.js';
import { Conditions } from '../../support/conditions.js';
import { ignore } from '../../support/deferred.js';
import { RingstationError } from '../../support/errors.js';
import { Reporter } from '../../support/reporter.js';
import { Compressor } from '../station/compressor.js';
import type { Services } from '../station/services.js';
import { StationStore } from '../station/station-store.js';
import { Syncer } from '../station/syncer.js';
import { findStationRecord, logNamesIn, STATION_FILE } from '../writer/station-file.js';

/** File times are coarse: a file that changed this recently may change again and keep its time. */
const SETTLING_MS = 2000;

export interface Directories {
  dataDir: string;
  archiveDir: string | undefined;
}

const notForReading = (): never => {
  throw new RingstationError('INTERNAL', 'A read-only station tried to act.');
};

/** Stations as their files have them now, opened by the writer's own code, with nothing set running. */
export class Snapshots {
  readonly #volume: Volume;
  readonly #dataDir: string;
  readonly #services: Services;
  /** Only the last is kept, because it holds a segment's worth of index. */
  #last: { name: string; fingerprint: string | undefined; station: Promise<StationStore> } | undefined;
  #journal: Journal | undefined;

  constructor(volume: Volume, { dataDir, archiveDir }: Directories) {
    this.#volume = volume;
    this.#dataDir = dataDir;
    this.#services = {
      disk: volume,
      archiveDir,
      host: { channel: { tell: ignore } } as never,
      isolation: undefined as never,
      seats: new Map(),
      agenda: { add: ignore },
      reporter: new Reporter(ignore),
      reserve: NO_RESERVE,
      journalError: undefined,
      isLiveSource: () => true,
      syncer: new Syncer(),
      compressor: new Compressor(),
      conditions: new Conditions(),
      fullStations: new Set(),
      sendReceipts: ignore,
      stationNamed: notForReading,
      saveStation: notForReading,
      stationWithHandle: () => undefined,
    };
  }

  read<Result>(name: string, id: string, read: (station: StationStore) => Result): Promise<Result> {
    return rereading(async () => {
      try {
        return read(await this.#current(name, id));
      } catch (error) {
        this.#last = undefined;
        throw error;
      }
    });
  }

  #current(name: string, id: string): Promise<StationStore> {
    const directory = join(this.#dataDir, 'stations', name);
    const record = findStationRecord(this.#volume, directory);
    if (record?.id !== id) throw stationDestroyed(name);
    const fingerprint = this.#fingerprintOf(directory);
    if (this.#last?.name !== name || !fingerprint || this.#last.fingerprint !== fingerprint)
      this.#last = { name, fingerprint, station: this.#open(name, directory, record) };
    return this.#last.station;
  }

  async #open(
    name: string,
    directory: string,
    { id, settings, pipeline }: StationRecord,
  ): Promise<StationStore> {
    // Read before the logs, so that no position lies past their ends. Calls that arrive together share it.
    if (!this.#journal) queueMicrotask(() => (this.#journal = undefined));
    this.#journal ??= new Journal(this.#volume, join(this.#dataDir, 'journal'), ignore);
    const { keys, records } = this.#journal.shelf(id);
    const station = new StationStore(
      { handle: 0, id, name, directory },
      { ...settings, idempotencyWindowMs: 0 },
      settings.storageType === 'disk' ? pipeline : startedAfresh(pipeline),
      { ...NO_SHELF, keys, records },
      this.#services,
    );
    await Promise.all(station.partitions.map(({ delayed }) => delayed.start().then(() => delayed.end())));
    return station;
  }

  /** Changes whenever the station's files do. Undefined if that cannot be told yet. */
  #fingerprintOf(directory: string): string | undefined {
    const logPaths = logNamesIn(this.#volume, directory).flatMap((name) => {
      const path = join(directory, name);
      const last = segmentNamesIn(this.#volume.list(path)).at(-1);
      return last ? [path, segmentPath(path, last)] : [path];
    });
    const timesMs = [join(this.#dataDir, 'journal'), join(directory, STATION_FILE), ...logPaths].map(
      (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0,
    );
    return timesMs.some((timeMs) => timeMs > Date.now() - SETTLING_MS) ? undefined : timesMs.join();
  }
}
