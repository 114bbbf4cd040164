import type { SavedSchemas, SchemaRegistry } from '../../../broker/schema-registry.js';
import { refuseLetterLoop } from '../../../broker/station-record.js';
import type { StationSettings } from '../../../protocol/settings.js';
import { RingstationError, stationDestroyed, tooManyStations } from '../../../support/errors.js';
import type { Reporter } from '../../../support/reporter.js';
import { messageOf } from '../../../support/thrown.js';
import type { Cluster } from './cluster-state.js';
import { ClusterStation, type Neighbours } from './cluster-station.js';
import { fittedTo, refuseUnsupported } from './limits.js';
import { SCHEMAS_KEY, STATION_KEY_PREFIX, stationKey, upToDate, type ClusterRecord } from './record.js';
import { StationAdmin } from './station-admin.js';

export function warnOfConnection(reporter: Reporter, message: string): void {
  reporter.warn({ event: 'connection', message }, message);
}

/** The cluster's stations as they run in this process. It follows the definitions, whichever process changes that. */
export class ClusterCatalog implements Neighbours {
  readonly #cluster: Cluster;
  readonly #byKey = new Map<string, ClusterStation>();
  readonly #byHandle = new Map<number, ClusterStation>();
  #lastHandle = 0;
  #replicated: Promise<void> | undefined;
  readonly schemas: SchemaRegistry;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.schemas = cluster.schemas;
  }

  get stations(): ClusterStation[] {
    return [...this.#byHandle.values()];
  }

  withHandle(handle: number): ClusterStation | undefined {
    return this.#byHandle.get(handle);
  }

  checkSettings(name: string, settings: StationSettings): void {
    refuseUnsupported(settings, this.#cluster.server);
    this.#cluster.schemas.activeId(settings.schemaName);
    refuseLetterLoop(name, settings, (other) => this.known(other)?.state.settings);
  }

  async find(name: string): Promise<ClusterStation | undefined> {
    await this.#cluster.definitions.refresh();
    return this.known(name);
  }

  /** As this process last saw it. */
  known(name: string): ClusterStation | undefined {
    return this.#byKey.get(stationKey(name));
  }

  async open(name: string, wanted = this.#cluster.stationDefaults): Promise<ClusterStation> {
    const settings = fittedTo(this.#cluster.server, wanted);
    const { maxStations } = this.#cluster;
    await StationAdmin.open(this.#cluster.server, this.#cluster.definitions, name, () => {
      if (this.#byKey.size >= maxStations) throw tooManyStations(name, maxStations);
      this.checkSettings(name, settings);
      return { settings };
    });
    const station = this.known(name);
    if (!station) throw stationDestroyed(name);
    if (station.state.record.migration?.isDone === false)
      throw new RingstationError(
        'UNSUPPORTED',
        `Station "${name}" is being migrated. Let that finish, run it again, or destroy the station.`,
      );
    // A station outlives a server only if the definitions do too.
    if (station.state.settings.replicas >= 3)
      await (this.#replicated ??= this.#cluster.definitions.replicate().catch((error: unknown) => {
        this.#replicated = undefined;
        warnOfConnection(
          this.#cluster.reporter,
          `The cluster's definitions are on fewer than three servers. ${messageOf(error)}`,
        );
      }));
    return station;
  }

  follow(key: string): void {
    if (key === SCHEMAS_KEY) {
      this.#cluster.schemas.adopt(this.#cluster.definitions.get<SavedSchemas>(key)!);
      for (const station of this.stations) this.#publishSchema(station);
    }
    if (!key.startsWith(STATION_KEY_PREFIX)) return;
    const found = this.#cluster.definitions.get<ClusterRecord>(key);
    const record = found && found.state !== 'destroying' ? upToDate(found) : undefined;
    let station = this.#byKey.get(key);
    if (station && station.state.id !== record?.id) {
      this.#byKey.delete(key);
      this.#byHandle.delete(station.state.handle);
      station.end(stationDestroyed(station.state.name));
      this.#cluster.connections.announceDestroyed(station);
      station = undefined;
    }
    if (!record || station?.state.endedBy) return;
    station ??= new ClusterStation(this.#cluster, ++this.#lastHandle, record, this);
    this.#byKey.set(key, station);
    this.#byHandle.set(station.state.handle, station);
    station.follow(record);
    this.#publishSchema(station);
    this.#cluster.connections.broadcast('stationChanged', station.state.handle, record.settings);
  }

  /** At opening, a station may be read before the schemas, whose turn then comes. */
  #publishSchema({ state: { schemaId, settings } }: ClusterStation): void {
    const isKnown = this.#cluster.schemas.versions.some(({ name }) => name === settings.schemaName);
    Atomics.store(schemaId, 0, isKnown ? this.#cluster.schemas.activeId(settings.schemaName) : 0);
  }
}
