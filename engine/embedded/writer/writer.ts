import { join } from 'node:path';
import type { StationSettings } from '../../backend/settings.js';
import { DirectoryLock } from '../../log/directory-lock.js';
import { DiskVolume, type FileSystem } from '../../log/disk-volume.js';
import { NO_RESERVE, Reserve } from '../../log/reserve.js';
import { Authority } from '../../serving/authority.js';
import type { Connection } from '../../serving/connection.js';
import type { PipelineRecord } from '../../serving/hops/pipeline-record.js';
import type { StorageCalls, WriterData, WriterOptions } from '../../serving/protocol.js';
import type { SchemaRegistry } from '../../serving/schema-registry.js';
import { brokerClosed } from '../../support/common-errors.js';
import { ignore } from '../../support/deferred.js';
import { CrashRecord } from '../groups/crash-record.js';
import { Compressor } from '../station/compressor.js';
import type { Services } from '../station/services.js';
import type { StationStore } from '../station/station-store.js';
import { Syncer } from '../station/syncer.js';
import { storageCalls } from './calls.js';
import { Catalog } from './catalog.js';

/** The one authority over a data directory. */
export class Writer extends Authority<StationStore> implements Services {
  readonly disk: DiskVolume;
  readonly archiveDir: string | undefined;
  readonly syncer = new Syncer();
  readonly compressor = new Compressor();
  readonly fullStations = new Set<StationStore>();
  reserve = NO_RESERVE;
  catalog!: Catalog;
  protected readonly opened: Promise<void>;
  readonly #stationDefaults: StationSettings;
  #lock: DirectoryLock | undefined;
  #crashRecord: CrashRecord | undefined;
  #hasStoppedStations = false;

  constructor({ port, ...options }: WriterData, fs?: FileSystem) {
    super(port);
    this.disk = new DiskVolume(fs);
    this.archiveDir = options.archiveDir;
    this.#stationDefaults = options.stationDefaults;
    this.opened = this.#open(options);
    this.opened.catch(ignore);
  }

  get openCatalog(): Catalog {
    if (this.#hasStoppedStations) throw brokerClosed();
    return this.catalog;
  }

  get stations(): StationStore[] {
    return this.catalog.stations;
  }

  get schemas(): SchemaRegistry {
    return this.catalog.schemas;
  }

  get journalError(): string | undefined {
    return this.catalog.journal?.error;
  }

  isLiveSource(source: string): boolean {
    return this.catalog.isLiveSource(source);
  }

  stationWithHandle(handle: number): StationStore | undefined {
    return this.catalog.withHandle(handle);
  }

  stationNamed(name: string): StationStore {
    return this.openCatalog.findOrCreate(name, this.#stationDefaults);
  }

  saveStation(station: StationStore, pipeline: PipelineRecord): void {
    this.catalog.savePipeline(station, pipeline);
  }

  sendReceipts(): void {
    for (const { channel } of this.connections) channel.flush();
  }

  storageCalls(connection: Connection): StorageCalls {
    return storageCalls(this, connection);
  }

  holdsUp(connection: Connection, origin: number): boolean {
    return [...this.fullStations].some(({ admission }) => admission.holdsUp(connection, origin));
  }

  async saveProgress(): Promise<void> {
    await this.catalog.journal?.save();
  }

  protected capsLifted(): void {
    for (const { admission, intake } of this.fullStations) {
      admission.retry();
      intake.drainAll();
    }
  }

  protected async finish(): Promise<void> {
    // Two rounds: a dead letter stored in the first is copied to its dlsStation in the second.
    for (let round = 0; round < 2; round++) await this.#commitAll();
    this.#hasStoppedStations = true;
    const { stations, journal } = this.catalog;
    for (const station of stations) station.end(brokerClosed());
    for (const station of stations) {
      for (const log of station.logs)
        station.attempt('storage', () => this.reserve.lendTo(() => station.committer.close(log)));
    }
    await journal?.close();
    this.#crashRecord?.remove();
  }

  protected async release(): Promise<void> {
    this.#crashRecord?.stop();
    await this.compressor.stop();
    await this.disk.closeAll();
    this.#lock?.release();
  }

  async #open(options: WriterOptions): Promise<void> {
    if (options.dataDir !== undefined) {
      this.disk.makeDirectory(options.dataDir);
      this.#lock = new DirectoryLock(options.dataDir);
      this.disk.guard = this.#lock.check;
      this.reserve = new Reserve(this.disk, join(options.dataDir, 'reserve'));
      this.crashes = this.#crashRecord = new CrashRecord(this.disk, options.dataDir, () => this.leases);
    }
    this.catalog = new Catalog(options, this);
    await this.catalog.recover(this.#crashRecord);
  }

  async #commitAll(): Promise<void> {
    const commits = this.catalog.stations.map(({ intake, undertaker, committer }) => {
      intake.drainAll();
      undertaker.flush();
      return committer.isIdle ? undefined : new Promise((resolve) => committer.afterCommit(resolve));
    });
    await Promise.all(commits.filter((commit) => commit !== undefined));
  }
}
