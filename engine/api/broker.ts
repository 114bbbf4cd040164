import type { Backend } from '../backend/backend.js';
import type { SchemaInfo } from '../backend/pipeline.js';
import type { ProduceResult, StationStats } from '../backend/records.js';
import type { StationSettings } from '../backend/settings.js';
import type { Message } from '../delivery/message.js';
import { HopRunner } from '../pipeline/hop-runner.js';
import { Codecs } from '../pipeline/schemas/codecs.js';
import { Pool, type PoolStats } from '../pool/pool.js';
import { steadyMs } from '../support/clock.js';
import { brokerClosed } from '../support/common-errors.js';
import { ignore } from '../support/deferred.js';
import { asRingstationError, type ErrorCode, show } from '../support/errors.js';
import { Reporter } from '../support/reporter.js';
import type { Consumer } from './consumer.js';
import { Consumers } from './consumers.js';
import type { Serialize } from './draft.js';
import { Fetchers } from './fetchers.js';
import type { ConnectSettings, SharedHandle } from './options/connect-options.js';
import type { ConsumerOptions } from './options/consumer-options.js';
import { STATION_RULES, type StationOptions } from './options/station-options.js';
import {
  type FunctionOptions,
  PipelineSetup,
  type SchemaOptions,
  type SinkOptions,
  type StepOptions,
} from './pipeline-setup.js';
import { Producer, PRODUCER_RULES, type ProducerOptions } from './producer.js';
import { Publishers, type ShortcutProduceOptions, type Tidy } from './publishers.js';
import { Station } from './station.js';
import * as is from './options/rules.js';

export interface BrokerStats {
  stations: StationStats[];
  /** Stations that cannot be opened or read, and why. */
  unavailable: { name: string; code: ErrorCode; message: string }[];
  pool: PoolStats;
}

const DEFAULT_CLOSE_TIMEOUT_MS = 10_000;

export class Broker {
  readonly #backend: Backend;
  readonly #settings: ConnectSettings;
  readonly #tidy: Tidy | undefined;
  readonly #reporter: Reporter;
  readonly #pool: Pool;
  readonly #publishers: Publishers;
  readonly #consumers: Consumers;
  readonly #fetchers = new Fetchers((options) => this.#consumers.create(options));
  readonly #codecs: Codecs;
  readonly #hops: HopRunner;
  readonly #setup: PipelineSetup;
  #closed: Promise<void> | undefined;

  /** @internal */
  constructor(backend: Backend, settings: ConnectSettings, tidy: Tidy | undefined) {
    const { defaults, threads, logger } = settings;
    const stationDefaults = defaults.station;
    const warnOf = (event: string) => (message: string) => this.#reporter.warn({ event }, message);
    this.#backend = backend;
    this.#settings = settings;
    this.#tidy = tidy;
    this.#reporter = new Reporter((message, fields) => logger.warn(fields, message));
    const codecs = (this.#codecs = new Codecs(backend));
    this.#pool = new Pool({ backend, threads, stationDefaults, warn: warnOf('pool') });
    this.#publishers = new Publishers({ backend, codecs, stationDefaults, tidy, warn: warnOf('produce') });
    this.#hops = new HopRunner(backend, this.#pool, threads);
    this.#setup = new PipelineSetup(backend, this.#publishers, this.#hops);
    backend.watchHops(this.#hops);
    this.#consumers = new Consumers({
      backend,
      defaults,
      pool: this.#pool,
      codecs,
      publishers: this.#publishers,
      tidy,
      reporter: this.#reporter,
    });
  }

  /** Creates the station. One that exists is returned unchanged, with a warning if these options differ. */
  async station(options: StationOptions): Promise<Station> {
    const { name, ...given } = is.checkOptions('station()', this.#tidied(options), {
      name: is.name,
      ...STATION_RULES,
    });
    const stationName = is.required('station()', 'name', name);
    const { station: base, hasRetentionType } = this.#settings.defaults;
    const station = await this.#publishers.openStation(
      stationName,
      hasRetentionType ? { retentionType: base.retentionType, ...given } : given,
    );
    if (this.#settings.dataDir === undefined) delete given.storageType;
    const differing = (Object.keys(given) as (keyof StationSettings)[])
      .filter((option) => given[option] !== station.settings[option])
      .map((option) => `${option} is ${show(station.settings[option])}, not ${show(given[option])}`);
    if (differing.length > 0) {
      const message = `Station "${stationName}" exists, and keeps its options: ${differing.join('; ')}. Change them with update().`;
      this.#reporter.warn({ event: 'options', station: stationName }, message);
    }
    return new Station(station, this.#codecs.decoder());
  }

  /** Undefined if there is no such station. */
  async findStation(name: string): Promise<Station | undefined> {
    const station = await this.#backend.findStation(is.name(name, 'The station name'));
    return station && new Station(station, this.#codecs.decoder());
  }

  /** In order of name, without those that cannot be opened. */
  async stations(): Promise<Station[]> {
    return (await this.#fromEachStation((station) => station)).results;
  }

  /** Like `station.destroy()`, also for one that cannot be opened. Resolves to whether there was one. */
  async destroyStation(name: string): Promise<boolean> {
    return this.#backend.destroyStation(is.name(name, 'The station name'));
  }

  async producer<Value = unknown>(options: ProducerOptions<Value>): Promise<Producer<Value>> {
    const {
      stationName,
      serialize,
      onInvalid = 'reject',
    } = is.checkOptions('producer()', this.#tidied(options), PRODUCER_RULES);
    const names = is.required('producer()', 'stationName', stationName);
    const publisher = await this.#publishers.open(names, onInvalid);
    await this.#hops.standByFor(names);
    return new Producer(publisher, serialize as Serialize<Value> | undefined, this.#tidy);
  }

  async consumer<Value = Buffer>(options: ConsumerOptions<Value>): Promise<Consumer<Value>> {
    if (this.#closed) throw brokerClosed();
    return (await this.#consumers.create(this.#tidied(options))) as Consumer<Value>;
  }

  /** Produces through a producer that the broker keeps for the station. */
  produce(options: ShortcutProduceOptions & { asyncProduce: true }): Promise<void>;
  produce(options: ShortcutProduceOptions & { asyncProduce?: false }): Promise<ProduceResult>;
  produce(options: ShortcutProduceOptions): Promise<ProduceResult | undefined>;
  produce(options: ShortcutProduceOptions): Promise<ProduceResult | void> {
    return this.#publishers.produce(options);
  }

  /** Fetches through a consumer that the broker keeps for these options. */
  async fetchMessages<Value = Buffer>(options: ConsumerOptions<Value>): Promise<Message<Value>[]> {
    if (this.#closed) throw brokerClosed();
    const tidied = this.#tidied(options);
    const consumer = (this.#fetchers.repeated(tidied) ??
      (await this.#fetchers.find(tidied))) as Consumer<Value>;
    return consumer.fetch({ batchSize: tidied.batchSize, batchMaxTimeToWaitMs: tidied.batchMaxTimeToWaitMs });
  }

  /** New content under a known name adds a version, and makes it the active one. */
  createSchema(options: SchemaOptions): Promise<SchemaInfo> {
    return this.#setup.createSchema(this.#tidied(options));
  }

  activateSchema(options: { name: string; version: number }): Promise<SchemaInfo> {
    return this.#setup.activateSchema(this.#tidied(options));
  }

  /** In order of name. */
  schemas(): Promise<SchemaInfo[]> {
    return this.#backend.schemas();
  }

  /** From now on, every message that enters the station must pass the schema's active version. */
  attachSchema(options: StepOptions): Promise<void> {
    return this.#setup.attachSchema(this.#tidied(options));
  }

  /** The same as `attachSchema`. */
  enforceSchema(options: StepOptions): Promise<void> {
    return this.attachSchema(options);
  }

  detachSchema(options: { stationName: string }): Promise<void> {
    return this.#setup.detachSchema(this.#tidied(options));
  }

  /** Runs the module on every message produced from now on, after the functions attached before it. */
  attachFunction(options: FunctionOptions): Promise<void> {
    return this.#setup.attachFunction(this.#tidied(options)).then(() => this.#hops.standBy());
  }

  detachFunction(options: StepOptions): Promise<void> {
    return this.#setup.detachFunction(this.#tidied(options));
  }

  /** Copies each message to `toStation`, or to the stations that its header names. */
  attachSink(options: SinkOptions): Promise<void> {
    return this.#setup.attachSink(this.#tidied(options)).then(() => this.#hops.standBy());
  }

  detachSink(options: StepOptions): Promise<void> {
    return this.#setup.detachSink(this.#tidied(options));
  }

  async stats(): Promise<BrokerStats> {
    const { results, unavailable } = await this.#fromEachStation((station) => station.stats());
    return { stations: results, unavailable, pool: await this.#pool.stats() };
  }

  isConnected(): boolean {
    return !this.#closed && this.#backend.isConnected;
  }

  /** Resolves when every accepted message has passed all functions, sinks and running consumers, and so has whatever they produced. */
  async idle(): Promise<void> {
    await this.#publishers.opened();
    await this.#backend.idle();
  }

  /** A handle with which one of the program's own threads can `connect({ shared })`. */
  share(): SharedHandle {
    return { ...this.#backend.share(), defaults: this.#settings.defaults };
  }

  /** Stops deliveries, waits up to `timeoutMs` for running handlers, functions and sinks, and stores every accepted message and ack. */
  async close(options?: { timeoutMs?: number }): Promise<void> {
    const { timeoutMs = DEFAULT_CLOSE_TIMEOUT_MS } = is.checkOptions('close()', options, {
      timeoutMs: is.wait,
    });
    // A failure is reported once, to the first caller.
    await (this.#closed?.catch(ignore) ?? (this.#closed = this.#close(timeoutMs)));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #close(timeoutMs: number): Promise<void> {
    const deadlineMs = steadyMs() + timeoutMs;
    const leftMs = (): number => Math.max(0, deadlineMs - steadyMs());
    try {
      this.#backend.prepareToClose(timeoutMs);
      await this.#consumers.close(timeoutMs);
      await this.#publishers.opened();
      await this.#backend.finishWork(leftMs());
      await this.#hops.close(leftMs());
      await this.#pool.vacate(leftMs());
      await this.#backend.close(leftMs());
    } finally {
      await this.#pool.destroy(leftMs());
      this.#reporter.flush();
    }
    await this.#publishers.reportFailures();
  }

  /** One damaged station does not hide the others. */
  async #fromEachStation<Result>(
    get: (station: Station) => Result | Promise<Result>,
  ): Promise<{ results: Result[]; unavailable: BrokerStats['unavailable'] }> {
    const names = await this.#backend.stationNames();
    const outcomes = await Promise.allSettled(
      names.map((name) => this.findStation(name).then((station) => station && get(station))),
    );
    const results: Result[] = [];
    const unavailable: BrokerStats['unavailable'] = [];
    outcomes.forEach((outcome, index) => {
      if (outcome.status === 'rejected') {
        const { code, message } = asRingstationError(outcome.reason);
        if (code === 'CLOSED' || this.#backend.endedBy) throw outcome.reason;
        if (code !== 'STATION_DESTROYED') unavailable.push({ name: names[index]!, code, message });
      } else if (outcome.value) results.push(outcome.value);
    });
    return { results, unavailable };
  }

  #tidied<Options>(options: Options): Options {
    return this.#tidy ? this.#tidy(options) : options;
  }
}
