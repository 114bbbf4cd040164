import { MessageChannel, type MessagePort, receiveMessageOnPort, type Worker } from 'node:worker_threads';
import type { Backend, BackendHandle, PoolThreadWatch, StationBackend } from '../../backend/backend.js';
import type { HopListener, SchemaInfo, SchemaSource, SchemaVersion } from '../../backend/pipeline.js';
import type { StationSettings } from '../../backend/settings.js';
import { WAY_OUT } from '../../log/damage.js';
import { within } from '../../support/alarm.js';
import { steadyMs } from '../../support/clock.js';
import { brokerClosed, stationDestroyed } from '../../support/common-errors.js';
import { ignore } from '../../support/deferred.js';
import { RingstationError } from '../../support/errors.js';
import { timers } from '../../support/timers.js';
import { Link, type Warn } from './link.js';
import { ClientStation } from './station.js';

const EXIT_WAIT_MS = 10_000;

/** Either backend as one thread sees it. Only the thread that started the serving one has `servingThread`. */
export class ClientBackend implements Backend {
  static readonly #open = new Set<ClientBackend>();
  /** Set while the thread has nothing left to do, so that an exit now is no crash. */
  static #isOutOfWork = false;
  readonly #link: Link;
  readonly #servingThread: Worker | undefined;
  readonly #schemas = new Map<number, SchemaVersion>();

  #lastPoolToken = 0;

  private constructor(link: Link, servingThread: Worker | undefined) {
    this.#link = link;
    this.#servingThread = servingThread;
  }

  static async connect(port: MessagePort, warn: Warn, servingThread?: Worker): Promise<ClientBackend> {
    const backend = new ClientBackend(new Link(port, warn), servingThread);
    try {
      backend.#link.ownerId = await backend.#link.channel.ask('hello');
    } catch (error) {
      await backend.#disconnect();
      throw error;
    }
    if (ClientBackend.#open.add(backend).size === 1)
      process.on('exit', ClientBackend.#closeAllNow).on('beforeExit', ClientBackend.#noteOutOfWork);
    return backend;
  }

  static #closeAllNow(this: void): void {
    for (const backend of ClientBackend.#open) backend.#closeNow();
  }

  static #noteOutOfWork(this: void): void {
    ClientBackend.#isOutOfWork = true;
    // This runs only if another listener gives the thread more to do.
    timers.setImmediate(() => (ClientBackend.#isOutOfWork = false)).unref();
  }

  get endedBy(): RingstationError | undefined {
    return this.#link.endedBy;
  }

  get isConnected(): boolean {
    return !this.endedBy && this.#link.isUp;
  }

  async openStation(name: string, settings: StationSettings): Promise<StationBackend> {
    const station = this.#stationOf(await this.#link.channel.ask('openStation', name, settings));
    if (!station) throw stationDestroyed(name);
    return station;
  }

  async findStation(name: string): Promise<StationBackend | undefined> {
    return this.#stationOf(await this.#link.channel.ask('findStation', name));
  }

  stationNames(): Promise<string[]> {
    return this.#link.channel.ask('stationNames');
  }

  destroyStation(name: string): Promise<boolean> {
    return this.#link.channel.ask('destroyStation', name);
  }

  share(poolThread?: PoolThreadWatch): BackendHandle {
    if (this.endedBy) throw this.endedBy;
    const { channel, poolThreads } = this.#link;
    const { port1, port2 } = new MessageChannel();
    const token = poolThread && ++this.#lastPoolToken;
    if (poolThread) poolThreads.set(token!, poolThread);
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
    for (const hop of this.#link.hops.values()) listener.changed(...hop);
  }

  reportFault(consumerId: string, error: string | undefined): void {
    this.#link.channel.tell('reportFault', consumerId, error);
  }

  reportSharedThread(): void {
    this.#link.channel.tell('reportSharedThread');
    this.#link.channel.flush();
  }

  async idle(): Promise<void> {
    // A handler on this thread may have produced, unawaited, just before the ack that made the serving thread idle.
    for (let { lastTicket } = this.#link; ; { lastTicket } = this.#link) {
      await this.#link.drained();
      await this.#link.channel.ask('idle');
      if (this.#link.lastTicket === lastTicket) return;
    }
  }

  prepareToClose(timeoutMs: number): void {
    this.#link.channel.tell('liftCaps', timeoutMs);
  }

  async finishWork(timeoutMs: number): Promise<void> {
    const link = this.#link;
    const deadlineMs = steadyMs() + timeoutMs;
    if (!(await within(timeoutMs, link.refuseNewMessages())) || !this.#servingThread) return;
    await link.channel.ask('finishWork', Math.max(0, deadlineMs - steadyMs())).catch(ignore);
  }

  async close(timeoutMs: number): Promise<void> {
    const link = this.#link;
    try {
      this.prepareToClose(timeoutMs);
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

  /** Undefined if there is none, or it was destroyed while the answer was on its way. */
  #stationOf(handle: number | undefined): StationBackend | undefined {
    if (this.endedBy) throw this.endedBy;
    const station = this.#link.stations.get(handle ?? 0);
    return station && new ClientStation(this.#link, station);
  }

  async #disconnect(): Promise<void> {
    // Messages that user code holds can still be decoded.
    this.#receiveSchemas();
    this.#link.schemaPort?.close();
    this.#link.end(brokerClosed());
    if (ClientBackend.#open.delete(this) && ClientBackend.#open.size === 0)
      process.off('exit', ClientBackend.#closeAllNow).off('beforeExit', ClientBackend.#noteOutOfWork);
    await this.#servingThread?.terminate();
  }

  /** This thread is exiting, so nothing asynchronous will run on it again. The serving one still runs. */
  #closeNow(): void {
    const { channel, busyOutlets, endedBy } = this.#link;
    if (endedBy) return;
    const done = new Int32Array(new SharedArrayBuffer(4));
    for (const outlet of busyOutlets) outlet.send();
    channel.tell('exiting', ClientBackend.#isOutOfWork);
    if (this.#servingThread) channel.tell('shutDownNow', done);
    channel.flush();
    if (this.#servingThread) Atomics.wait(done, 0, 0, EXIT_WAIT_MS);
    channel.salvage('warn');
  }
}
