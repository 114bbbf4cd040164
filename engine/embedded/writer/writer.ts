import type { MessagePort } from 'node:worker_threads';
import { lockDirectory } from '../../log/directory-lock.js';
import { DiskVolume, type FileSystem } from '../../log/disk-volume.js';
import { within } from '../../support/alarm.js';
import { brokerClosed } from '../../support/common-errors.js';
import { Conditions } from '../../support/conditions.js';
import { ignore } from '../../support/deferred.js';
import type { ClientCalls, WriterData, WriterOptions } from '../protocol.js';
import { Agenda } from '../station/agenda.js';
import { Compressor } from '../station/compressor.js';
import { Reporter } from '../../support/reporter.js';
import type { Services } from '../station/services.js';
import { Syncer } from '../station/syncer.js';
import { Catalog } from './catalog.js';
import { Connection } from './connection.js';
import { OwnerTable } from './ring-owners.js';

/** The one authority over a broker's stations. It runs on a thread of its own, and serves all the others. */
export class Writer {
  readonly services: Services;
  readonly owners = new OwnerTable(() => this.catalog.stations);
  catalog!: Catalog;
  readonly #disk: DiskVolume;
  readonly #connections = new Set<Connection>();
  /** The thread that called `connect`. */
  readonly #host: Connection;
  readonly #opened: Promise<void>;
  #unlock: (() => void) | undefined;
  #shutDown: Promise<void> | undefined;
  #hasStoppedStations = false;

  constructor({ port, ...options }: WriterData, fs?: FileSystem) {
    this.#disk = new DiskVolume(fs);
    this.#host = this.accept(port, undefined);
    this.services = {
      host: this.#host,
      seats: new Map(),
      disk: this.#disk,
      archiveDir: options.archiveDir,
      agenda: new Agenda(),
      reporter: new Reporter((message, fields) => this.#host.channel.tell('warn', message, fields)),
      syncer: new Syncer(),
      compressor: new Compressor(),
      conditions: new Conditions(),
      fullStations: new Set(),
      sendReceipts: () => {
        for (const { channel } of this.#connections) channel.flush();
      },
      stationNamed: (name) => this.openCatalog.findOrCreate(name, options.stationDefaults),
      saveStation: (station, pipeline) => this.catalog.savePipeline(station, pipeline),
      stationWithHandle: (handle) => this.catalog.withHandle(handle),
    };
    this.#opened = this.#open(options);
    this.#opened.catch(ignore);
  }

  get openCatalog(): Catalog {
    if (this.#hasStoppedStations) throw brokerClosed();
    return this.catalog;
  }

  accept(port: MessagePort, onStuck: (() => void) | undefined): Connection {
    const connection = new Connection(this, port, onStuck);
    this.#connections.add(connection);
    return connection;
  }

  async greet(connection: Connection): Promise<number> {
    await this.#opened;
    if (this.#shutDown || connection.hasEnded) throw brokerClosed();
    const ownerId = (connection.ownerId = this.owners.enter(connection));
    const schemaPort = this.catalog.schemas.openPort();
    connection.channel.transfer(schemaPort).tell('schemaPort', schemaPort);
    return ownerId;
  }

  forget(connection: Connection): void {
    this.#connections.delete(connection);
    if (connection.ownerId !== undefined) for (const { intake } of this.catalog.stations) intake.drainAll();
  }

  broadcast<Name extends keyof ClientCalls>(name: Name, ...args: Parameters<ClientCalls[Name]>): void {
    for (const { channel, ownerId } of this.#connections)
      if (ownerId !== undefined) channel.tell(name, ...args);
  }

  liftCaps(connection: Connection): void {
    for (const closing of connection === this.#host ? this.#connections : [connection])
      closing.ignoresCaps = true;
    for (const { admission, intake } of this.services.fullStations) {
      admission.retry();
      intake.drainAll();
    }
  }

  /** Stores and saves everything, and gives the directory back. Other threads get `timeoutMs` to send their last messages. */
  shutDown(timeoutMs: number): Promise<void> {
    return (this.#shutDown ??= this.#finish(timeoutMs).finally(async () => {
      this.services.reporter.flush();
      this.#host.channel.flush();
      for (const connection of this.#connections) {
        if (connection === this.#host) continue;
        connection.channel.tell('closed');
        connection.channel.close(brokerClosed());
      }
      await this.services.compressor.stop();
      await this.#disk.closeAll();
      this.#unlock?.();
    }));
  }

  async #open(options: WriterOptions): Promise<void> {
    if (options.dataDir !== undefined) {
      this.#disk.makeDirectory(options.dataDir);
      this.#unlock = lockDirectory(options.dataDir);
    }
    this.catalog = new Catalog(options, this.services);
    await this.catalog.recover();
  }

  async #finish(timeoutMs: number): Promise<void> {
    const connections = [...this.#connections].filter(({ ownerId }) => ownerId !== undefined);
    const guests = connections.filter((connection) => connection !== this.#host && !connection.isPoolThread);
    this.liftCaps(this.#host);
    if (guests.length > 0 && timeoutMs > 0) {
      await within(timeoutMs, Promise.allSettled(guests.map(({ channel }) => channel.ask('finish'))));
    }
    for (const connection of connections) connection.release(false);

    // Two rounds: a dead letter stored in the first is copied to its dlsStation in the second.
    for (let round = 0; round < 2; round++) await this.#commitAll();
    this.#hasStoppedStations = true;
    const { stations, journal } = this.catalog;
    for (const station of stations) station.end(brokerClosed());
    for (const station of stations) {
      for (const log of station.logs) station.attempt('storage', () => station.committer.close(log));
    }
    await journal?.close();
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
