import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { borrowBroker } from '../../helpers/borrowed-broker.js';
import { defer, openBroker, tempDir } from '../../helpers/broker.js';
import { until } from '../../helpers/until.js';
import { runScript } from './fixtures/scripted.js';

export { range, sorted } from '../../helpers/lists.js';

export const PLACES = ['calling thread', 'pool'];
export const STORAGE_TYPES = ['disk', 'memory'];
export const MONTH_MS = 30 * 24 * 3600 * 1000;

export const idsOf = (messages) => messages.map((message) => message.getDataAsJson().id);

/** A broker with the station `jobs`, and the means to drive and observe the handler in fixtures/scripted.js. */
export class Scene {
  t;
  place;
  broker;
  station;
  dataDir;
  warnings;
  journal;
  gate = new Int32Array(new SharedArrayBuffer(4));
  #stationOptions;
  #threads;
  #consumers = [];

  /** A scene that states its `threads` has a new broker, and its `warnings`. Any other borrows one. */
  static async open(t, { place = 'calling thread', threads = 0, ...stationOptions } = {}) {
    const scene = Scene.withoutBroker(t);
    scene.place = place;
    scene.#threads = threads || 2;
    scene.#stationOptions = stationOptions;
    await (threads ? scene.connect() : scene.#use(await borrowBroker(t, scene.#consumers)));
    return scene;
  }

  /** For following the handlers of another process. */
  static withoutBroker(t) {
    const scene = new Scene();
    scene.t = t;
    scene.journal = join(tempDir(t), 'journal');
    writeFileSync(scene.journal, '');
    return scene;
  }

  async connect() {
    await this.#use(await openBroker(this.t, { dataDir: this.dataDir, threads: this.#threads }));
  }

  async #use(opened) {
    Object.assign(this, opened);
    defer(this.t, () => this.openGate());
    this.station = await this.broker.station({ name: 'jobs', ...this.#stationOptions });
  }

  async restart() {
    await this.broker.close();
    await this.connect();
  }

  /** Each job is an id, or `{ id, steps, key, partition }`. */
  async send(jobs, stationName = 'jobs') {
    const producer = await this.broker.producer({ stationName });
    await producer.produceBatch(
      jobs.map((job) => {
        const { key, partition, ...message } = typeof job === 'number' ? { id: job } : job;
        return { message, producerPartitionKey: key, producerPartitionNumber: partition };
      }),
    );
  }

  async consumer(options = {}) {
    const retry = { intervalMs: 1 };
    const consumer = await this.broker.consumer({
      stationName: 'jobs',
      consumerName: 'workers',
      retry,
      ...options,
    });
    this.#consumers.push(consumer);
    return consumer;
  }

  run(consumer, isBatch = false) {
    const inputs = { journal: this.journal, gate: this.gate, label: consumer.name };
    return runScript(consumer, this.place, inputs, isBatch);
  }

  async start(options = {}, isBatch = false) {
    const consumer = await this.consumer(options);
    await this.run(consumer, isBatch);
    return consumer;
  }

  /** Runs a consumer until its group has settled everything, and stops it. */
  async drain(options = {}, isBatch = false) {
    const consumer = await this.start(options, isBatch);
    await consumer.idle();
    await consumer.stop();
    return consumer;
  }

  openGate() {
    Atomics.store(this.gate, 0, 1);
    Atomics.notify(this.gate, 0);
  }

  events(...types) {
    const lines = readFileSync(this.journal, 'utf8').split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line)).filter(({ type }) => types.includes(type));
  }

  /** The ids that handlers were called with, in order. With a name, only those of that consumer. */
  started(consumerName = '') {
    return this.events('start').flatMap(({ id, label }) =>
      !consumerName || label === consumerName ? id : [],
    );
  }

  /** Every delivery so far, as `id#count`. */
  deliveries() {
    return this.events('start').map(({ id, delivery }) => `${id}#${delivery}`);
  }

  untilStarted(count) {
    return until(() => this.started().length >= count);
  }

  /** The most handler calls that were running at once. */
  peak() {
    let running = 0;
    return Math.max(...this.events('start', 'end').map(({ type }) => (running += type === 'start' ? 1 : -1)));
  }

  async group(name = 'workers') {
    return (await this.station.stats()).groups.find((group) => group.name === name);
  }

  untilRetrying(count) {
    return until(async () => (await this.group()).retrying === count);
  }

  /** The dead letters, as `id#deliveries`. */
  async letters() {
    const letters = await this.station.deadLetters();
    return letters.map(({ data, deliveries }) => `${JSON.parse(data).id}#${deliveries}`);
  }

  /** Long enough for a delivery that should not happen to have happened: another group gets through everything. */
  async letOthersPass() {
    const witness = await this.consumer({ consumerName: 'witness' });
    await witness.consume(() => {});
    await witness.idle();
    await witness.destroy();
  }
}

function testIn(variants) {
  return (name, body, options = {}) => {
    for (const variant of variants) {
      test(`${name} (${Object.values(variant).join(', ')})`, async (t) =>
        body(await Scene.open(t, { ...variant, ...options })));
    }
  };
}

export const testEverywhere = testIn(
  PLACES.flatMap((place) => STORAGE_TYPES.map((storageType) => ({ place, storageType }))),
);
export const testInBothPlaces = testIn(PLACES.map((place) => ({ place })));
export const testOnBothStorages = testIn(STORAGE_TYPES.map((storageType) => ({ storageType })));
export const testOnPool = testIn([{ place: 'pool' }]);
