import assert from 'node:assert/strict';
import { Broker } from '../../engine/api/broker.js';
import { connectSettings } from '../../engine/api/options/connect-options.js';
import { Writer } from '../../engine/embedded/writer/writer.js';
import { ClientBackend } from '../../engine/serving/client/backend.js';
import { ignore } from '../../engine/support/deferred.js';
import { fileSystem, MOUNT } from './disk/file-system.ts';
import { Hazards } from './disk/hazards.ts';
import { EventLoop, portPair } from './event-loop.ts';
import { inWorldOf } from './world.ts';

const PATIENCE_MS = 1_000_000;
const STORAGE_ERRORS = ['DISK_FULL', 'STORAGE_FAILED'];

/** One run of a program with a broker, from its start to its exit or crash. */
export class Life {
  broker;
  backend;
  /** Set once `close()` has resolved, with no file call having failed. */
  hasClosedCleanly = false;
  #failure;
  #port;
  #expectsDamage;

  constructor({ root, random, trace, nowMs, segmentBytes }, plan) {
    this.#expectsDamage = plan.expectsDamage;
    this.random = random;
    this.trace = trace;
    this.segmentBytes = segmentBytes;
    this.loop = new EventLoop(nowMs);
    this.hazards = new Hazards(random, trace, plan);
    this.fs = fileSystem(root, this.hazards, this.loop);
    this.settings = connectSettings({
      dataDir: `${MOUNT}/app/data`,
      archiveDir: `${MOUNT}/archive`,
      threads: random.between(1, 2),
      logger: { warn: (_, message) => this.#hear(message) },
    });
  }

  /** Runs `program` until it ends or is cut off. */
  run(program) {
    return inWorldOf(this, async () => {
      const { hazards, loop } = this;
      const deadlineMs = loop.nowMs + PATIENCE_MS;
      let hasEnded = false;
      void this.attempt(program).then(() => (hasEnded = true));
      try {
        await loop.runUntil(() => hasEnded || hazards.isCut || this.#failure || loop.nowMs > deadlineMs);
        // A station whose sync has failed takes nothing more, and whoever waits for it waits until the restart.
        assert.ok(hasEnded || hazards.isCut || hazards.hasFailed || this.#failure, 'the program hangs');
      } catch (error) {
        if (!hazards.isCut) this.#failure ??= error;
      }
      hazards.isCut = true;
      this.#port?.emit('close');
      void this.backend?.close(0).catch(ignore);
      await loop.abandon();
      if (this.#failure) throw this.#failure;
    });
  }

  async connect() {
    const { dataDir, archiveDir, maxStations, defaults } = this.settings;
    const [port, writerPort] = portPair(this.loop, this.random);
    this.#port = port;
    const writer = new Writer({
      port: writerPort,
      dataDir,
      archiveDir,
      maxStations,
      stationDefaults: defaults.station,
    });
    // Small rings lap their readers, and send the larger frames round the ring.
    writer.owners.nextRingBytes = () => 4096;
    this.backend = await ClientBackend.connect(port, (message) => this.#hear(message), writerPort);
    this.broker = new Broker(this.backend, this.settings, undefined);
  }

  async close() {
    await this.broker.close();
    this.hasClosedCleanly = !this.hazards.hasFailed && !this.hazards.isCut;
  }

  sleep(delayMs) {
    return new Promise((resolve) => this.loop.after(delayMs, resolve));
  }

  /** Resolves to whether `work` succeeded. An error that no injected fault explains fails the schedule. */
  async attempt(work) {
    try {
      await work();
      return true;
    } catch (error) {
      const { isCut, hasFailed } = this.hazards;
      const isExplained = hasFailed && STORAGE_ERRORS.includes(error.code);
      if (!isCut && !isExplained) this.#failure ??= error;
      return false;
    }
  }

  #hear(warning) {
    if (this.hazards.isCut || this.#expectsDamage) return;
    this.trace.note(`warning: ${warning}`);
    if (warning.includes('unfinished write')) this.trace.count('torn tails');
    if (/damaged|is missing|Unexpected failure/.test(warning)) this.#failure ??= new Error(warning);
  }
}
