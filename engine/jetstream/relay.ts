import type { MessagePort } from 'node:worker_threads';
import { refuseLetterLoop } from '../backend/refusals.js';
import type { ServerSettings } from '../backend/server-settings.js';
import type { StationSettings } from '../backend/settings.js';
import { Authority } from '../serving/authority.js';
import type { Connection } from '../serving/connection.js';
import type { StationInfo, StorageCalls } from '../serving/protocol.js';
import { type SavedSchemas, SchemaRegistry } from '../serving/schema-registry.js';
import { within } from '../support/alarm.js';
import { steadyMs } from '../support/clock.js';
import { brokerClosed, readOnly, stationDestroyed, tooManyStations } from '../support/common-errors.js';
import { ignore } from '../support/deferred.js';
import { messageOf, RingstationError } from '../support/errors.js';
import { toWire } from '../support/wire-error.js';
import { clusterCalls } from './calls.js';
import { CloseDeadline } from './close-deadline.js';
import { hopsFinished } from './receiving/idleness.js';
import { ClusterCatalog } from './server/catalog.js';
import { Server } from './server/server.js';
import { ClusterStation } from './station/cluster-station.js';
import { fittedTo, refuseUnsupported } from './station/limits.js';
import {
  type ClusterRecord,
  SCHEMAS_KEY,
  STATION_KEY_PREFIX,
  stationKey,
  upToDate,
} from './station/record.js';
import { StationAdmin } from './station/station-admin.js';

export interface RelayOptions {
  server: ServerSettings;
  readOnly: boolean;
  /** Whether this process takes its turn at the functions, sinks and delayed messages. */
  runsPipelines: boolean;
  maxStations: number;
  /** For the stations that the relay creates by itself. */
  stationDefaults: StationSettings;
}

export interface RelayData extends RelayOptions {
  port: MessagePort;
}

/** Bounds work that keeps getting answers past the deadline, and never ends. */
const MAX_OVERTIME_MS = 15_000;

/** One station whose servers are away must not hold up `connect`. */
const MAX_REVIVING_MS = 5000;

/** Stands where the embedded writer does: it serves the broker's threads, and stores their messages in JetStream. */
export class Relay extends Authority<ClusterStation> {
  readonly schemas = new SchemaRegistry();
  readonly runsPipelines: boolean;
  readonly isReadOnly: boolean;
  readonly closeDeadline = new CloseDeadline({
    isWaiting: () =>
      this.server.openCount + this.#unfinished.size > 0 ||
      this.stations.some(({ outlets }) => !outlets.isIdle),
    answerCount: () => this.server.answerCount,
    abandon: () => this.#abandon(),
  });
  /** From then on, functions and sinks take no new messages here. */
  hasFinishedHops = false;
  server!: Server;
  catalog!: ClusterCatalog;
  protected readonly opened: Promise<void>;
  readonly #options: RelayOptions;
  readonly #byKey = new Map<string, ClusterStation>();
  readonly #byHandle = new Map<number, ClusterStation>();
  readonly #unfinished = new Set<Promise<unknown>>();
  #lastHandle = 0;
  #replicated: Promise<void> | undefined;

  constructor({ port, ...options }: RelayData) {
    super(port);
    this.#options = options;
    this.isReadOnly = options.readOnly;
    this.runsPipelines = options.runsPipelines && !options.readOnly;
    this.opened = this.#open();
    this.opened.catch(ignore);
  }

  get stations(): ClusterStation[] {
    return [...this.#byHandle.values()];
  }

  stationWithHandle(handle: number): ClusterStation | undefined {
    return this.#byHandle.get(handle);
  }

  override infoOf(station: ClusterStation): StationInfo {
    return { ...super.infoOf(station), idsPickPartition: true, maxPayloadBytes: this.server.maxPayloadBytes };
  }

  storageCalls(connection: Connection): StorageCalls {
    return clusterCalls(this, connection);
  }

  holdsUp(connection: Connection, origin: number): boolean {
    return this.stations.some(({ outlets }) => outlets.holdsUp(connection, origin));
  }

  saveProgress(): Promise<void> {
    return this.server.flush();
  }

  checkWritable(): void {
    if (this.isReadOnly) throw readOnly();
  }

  checkSettings(name: string, settings: StationSettings): void {
    refuseUnsupported(settings, this.server);
    this.schemas.activeId(settings.schemaName);
    refuseLetterLoop(name, settings, (other) => this.knownStation(other)?.settings);
  }

  async findStation(name: string): Promise<ClusterStation | undefined> {
    await this.catalog.refresh();
    return this.knownStation(name);
  }

  /** As this process last saw it. */
  knownStation(name: string): ClusterStation | undefined {
    return this.#byKey.get(stationKey(name));
  }

  async openStation(name: string, wanted = this.#options.stationDefaults): Promise<ClusterStation> {
    const settings = fittedTo(this.server, wanted);
    const { maxStations } = this.#options;
    await StationAdmin.open(this.server, this.catalog, name, () => {
      if (this.#byKey.size >= maxStations) throw tooManyStations(name, maxStations);
      this.checkSettings(name, settings);
      return { settings };
    });
    const station = this.knownStation(name);
    if (!station) throw stationDestroyed(name);
    if (station.record.migration?.isDone === false)
      throw new RingstationError(
        'UNSUPPORTED',
        `Station "${name}" is being migrated. Let that finish, run it again, or destroy the station.`,
      );
    // A station outlives a server only if the definitions do too.
    if (station.settings.replicas >= 3)
      await (this.#replicated ??= this.catalog.replicate().catch((error: unknown) => {
        this.#replicated = undefined;
        this.#warn(`The cluster's definitions are on fewer than three servers. ${messageOf(error)}`);
      }));
    return station;
  }

  /** Work that nobody awaits, and that a close must not cut short. */
  finishBeforeClosing(work: Promise<unknown>): void {
    const finished = work
      .catch((error: unknown) => this.#warn(messageOf(error)))
      .then(() => {
        this.#unfinished.delete(finished);
        this.conditions.check();
      });
    this.#unfinished.add(finished);
  }

  override liftCaps(connection: Connection, timeoutMs: number): void {
    if (connection === this.host) this.closeDeadline.setWithin(timeoutMs);
    super.liftCaps(connection, timeoutMs);
  }

  override async finishWork(timeoutMs: number): Promise<void> {
    await within(
      timeoutMs,
      super.finishWork(timeoutMs).then(() => hopsFinished(this)),
    );
    this.hasFinishedHops = true;
    this.capsLifted();
  }

  protected capsLifted(): void {
    for (const station of this.stations) station.changed();
  }

  protected async finish(): Promise<void> {
    const { server, closeDeadline } = this;
    this.hasFinishedHops = true;
    const isDone = (): boolean =>
      !server.isUp ||
      server.endedBy !== undefined ||
      (this.#unfinished.size === 0 && this.stations.every((station) => station.endedBy || station.isSettled));
    const limitMs = Math.max(closeDeadline.atMs, steadyMs()) + MAX_OVERTIME_MS;
    const done = (): Promise<unknown> => within(limitMs - steadyMs(), this.conditions.until(isDone));
    for (const { intake } of this.stations) intake.drainAll();
    await done();
    // Handing messages back may still store something.
    for (const station of this.stations)
      for (const group of station.groups.values()) group.end(brokerClosed());
    await done();
    for (const station of this.stations) station.end(brokerClosed());
    await done();
  }

  protected async release(): Promise<void> {
    await this.server.close();
    this.closeDeadline.cancel();
  }

  async #open(): Promise<void> {
    this.server = await Server.open(this.#options.server, {
      connected: (isUp) => {
        this.broadcast('connected', isUp);
        if (isUp) this.#checkAfterOutage().catch((error: unknown) => this.#warn(messageOf(error)));
      },
      lost: (reason) => this.#lose(reason),
      warn: (message) => this.#warn(message),
    });
    this.catalog = new ClusterCatalog(this.server, (key) => this.#follow(key));
    if (!this.isReadOnly) await this.catalog.create();
    this.catalog.watch();
    await this.catalog.refresh();
    await within(MAX_REVIVING_MS, this.#reviveAll());
  }

  async #checkAfterOutage(): Promise<void> {
    await this.catalog.checkIntact();
    await this.#reviveAll();
  }

  #reviveAll(): Promise<unknown> {
    return Promise.all(this.stations.map((station) => station.revive()));
  }

  #follow(key: string): void {
    if (key === SCHEMAS_KEY) {
      this.schemas.adopt(this.catalog.get<SavedSchemas>(key)!);
      for (const station of this.stations) this.#publishSchema(station);
    }
    if (!key.startsWith(STATION_KEY_PREFIX)) return;
    const found = this.catalog.get<ClusterRecord>(key);
    const record = found && found.state !== 'destroying' ? upToDate(found) : undefined;
    let station = this.#byKey.get(key);
    if (station && station.id !== record?.id) {
      this.#byKey.delete(key);
      this.#byHandle.delete(station.handle);
      station.end(stationDestroyed(station.name));
      this.announceDestroyed(station);
      station = undefined;
    }
    if (!record || station?.endedBy) return;
    station ??= new ClusterStation(this, ++this.#lastHandle, record);
    this.#byKey.set(key, station);
    this.#byHandle.set(station.handle, station);
    station.follow(record);
    this.#publishSchema(station);
    this.broadcast('stationChanged', station.handle, record.settings);
  }

  /** At opening, a station may be read before the schemas, whose turn then comes. */
  #publishSchema({ schemaId, settings }: ClusterStation): void {
    const isKnown = this.schemas.versions.some(({ name }) => name === settings.schemaName);
    Atomics.store(schemaId, 0, isKnown ? this.schemas.activeId(settings.schemaName) : 0);
  }

  #abandon(): void {
    const reason = this.server.unreachable('the time to close is up');
    this.server.end(reason);
    for (const { outlets } of this.stations) outlets.end(reason);
    this.conditions.check();
  }

  #lose(reason: RingstationError): void {
    this.#warn(reason.message);
    for (const station of this.stations) station.end(reason);
    this.broadcast('ended', toWire(reason));
  }

  #warn(message: string): void {
    this.reporter.warn({ event: 'connection', message }, message);
  }
}
