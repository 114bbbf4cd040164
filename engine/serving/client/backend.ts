import { MessageChannel, type MessagePort, receiveMessageOnPort, type Worker } from 'node:worker_threads';
import type { Backend, BackendHandle, PoolThreadWatch, StationBackend } from '../../backend/backend.js';
import type { HopListener, SchemaInfo, SchemaSource, SchemaVersion } from '../../backend/pipeline.js';
import type { StationSettings } from '../../backend/settings.js';
import { WAY_OUT } from '../../log/damage.js';
import { brokerClosed } from '../../support/common-errors.js';
import { ignore } from '../../support/deferred.js';
import { RingstationError } from '../../support/errors.js';
import type { StationInfo } from '../protocol.js';
import { Link, type Warn } from './link.js';
import { StationLink } from './station-link.js';
import { ClientStation } from './station.js';

const EXIT_WAIT_MS = 10_000;

/** Either backend as one thread sees it. Only the thread that started the serving one has `servingThread`. */
export class ClientBackend implements Backend {
  static readonly #open = new Set<ClientBackend>();
  readonly #link: Link;
  readonly #servingThread: Worker | undefined;
  readonly #schemas = new Map<number, SchemaVersion>();
  #ownerId = 0;
  #lastPoolToken = 0;

  private constructor(link: Link, servingThread: Worker | undefined) {
    this.#link = link;
    this.#servingThread = servingThread;
  }

  static async connect(port: MessagePort, warn: Warn, servingThread?: Worker): Promise<ClientBackend> {
    const backend = new ClientBackend(new Link(port, warn), servingThread);
    try {
      backend.#ownerId = await backend.#link.channel.ask('hello');
    } catch (error) {
      await backend.#disconnect();
      throw error;
    }
    if (ClientBackend.#open.add(backend).size === 1) process.on('exit', ClientBackend.#closeAllNow);
    return backend;
  }

  static #closeAllNow(this: void): void {
    for (const backend of ClientBackend.#open) backend.#closeNow();
  }

  get endedBy(): RingstationError | undefined {
    return this.#link.endedBy;
  }

  get isConnected(): boolean {
    return !this.endedBy && this.#link.isUp;
  }

  async openStation(name: string, settings: StationSettings): Promise<StationBackend> {
    return this.#stationOf(await this.#link.channel.ask('openStation', name, settings));
  }

  async findStation(name: string): Promise<StationBackend | undefined> {
    const info = await this.#link.channel.ask('findStation', name);
    return info && this.#stationOf(info);
  }

  stationNames(): Promise<string[]> {
    return this.#link.channel.ask('stationNames');
  }

  destroyStation(name: string): Promise<boolean> {
    return this.#link.channel.ask('destroyStation', name);
  }

  share(poolThread?: PoolThreadWatch): BackendHandle {
    if (this.endedBy) throw this.endedBy;
    const { channel, stuckListeners } = this.#link;
    const { port1, port2 } = new MessageChannel();
    const token = poolThread && ++this.#lastPoolToken;
    if (poolThread) {
      stuckListeners.set(token!, poolThread.onStuck);
      void poolThread.ended.then(() => stuckListeners.delete(token!));
    }
    channel.transfer(port1).tell('accept', port1, token);
    channel.flush();
    return { port: port2 };
  }

  createSchema(source: SchemaSource): Promise<SchemaInfo> {
    return this.#link.channel.ask('createSchema', source);
  }

  activateSchema(name: string, version: number): Promise<SchemaInfo> {
    return this.#link.channel.ask('activateSchema', name, version);
  }

  schemas(): Promise<SchemaInfo[]> {
    return this.#link.channel.ask('schemas');
  }

  schema(id: number): SchemaVersion {
    if (!this.#schemas.has(id)) this.#receiveSchemas();
    const version = this.#schemas.get(id);
    if (!version)
      throw new RingstationError('CORRUPT_DATA', `The file "schemas" lacks schema ${id}. ${WAY_OUT}`);
    return version;
  }

  watchHops(listener: HopListener): void {
    this.#link.hopListener = listener;
    for (const order of this.#link.wantedHops.values()) listener.wanted(order);
  }

  reportHop(consumerId: string, error: string | undefined): void {
    this.#link.channel.tell('reportHop', consumerId, error);
  }

  async idle(): Promise<void> {
    // A handler on this thread may have produced, unawaited, just before the ack that made the serving thread idle.
    for (let { lastTicket } = this.#link; ; { lastTicket } = this.#link) {
      await this.#link.drained();
      await this.#link.channel.ask('idle');
      if (this.#link.lastTicket === lastTicket) return;
    }
  }

  prepareToClose(): void {
    this.#link.channel.tell('liftCaps');
  }

  async close(timeoutMs: number): Promise<void> {
    const link = this.#link;
    try {
      this.prepareToClose();
      await link.refuseNewMessages();
      if (!this.#servingThread) await link.channel.ask('goodbye').catch(ignore);
      else if (!link.endedBy) await link.channel.ask('shutDown', timeoutMs);
    } finally {
      await this.#disconnect();
    }
  }

  #receiveSchemas(): void {
    for (let received; this.#link.schemaPort && (received = receiveMessageOnPort(this.#link.schemaPort));) {
      for (const version of received.message as SchemaVersion[]) this.#schemas.set(version.id, version);
    }
  }

  #stationOf(info: StationInfo): StationBackend {
    const { stations } = this.#link;
    if (this.endedBy) throw this.endedBy;
    if (!stations.has(info.handle)) stations.set(info.handle, new StationLink(info, this.#ownerId));
    return new ClientStation(this.#link, stations.get(info.handle)!);
  }

  async #disconnect(): Promise<void> {
    // Messages that user code holds can still be decoded.
    this.#receiveSchemas();
    this.#link.schemaPort?.close();
    this.#link.end(brokerClosed());
    if (ClientBackend.#open.delete(this) && ClientBackend.#open.size === 0)
      process.off('exit', ClientBackend.#closeAllNow);
    await this.#servingThread?.terminate();
  }

  /** This thread is exiting, so nothing asynchronous will run on it again. The serving one still runs. */
  #closeNow(): void {
    const { channel, busyOutlets, endedBy } = this.#link;
    if (endedBy) return;
    const done = new Int32Array(new SharedArrayBuffer(4));
    for (const outlet of busyOutlets) outlet.send();
    if (this.#servingThread) channel.tell('shutDownNow', done);
    channel.flush();
    if (this.#servingThread) Atomics.wait(done, 0, 0, EXIT_WAIT_MS);
    channel.salvage('warn');
  }
}
