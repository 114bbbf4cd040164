import assert from 'node:assert/strict';
import { Broker } from '../../engine/api/broker.js';
import { connectSettings } from '../../engine/api/options/connect-options.js';
import { ServingThread } from '../../engine/broker/serving-thread.js';
import { LocalStore } from '../../engine/stores/local/local-store.js';
import { Client } from '../../engine/client/client.js';
import { ignore } from '../../engine/support/promises.js';
import { limitCapacity } from './disk/capacity.ts';
import { fileSystem, MOUNT } from './disk/file-system.ts';
import { Hazards } from './disk/hazards.ts';
import { EventLoop, portPair } from './event-loop.ts';
import { inWorldOf } from './world.ts';

/** How long a program may wait, after its last sleep. */
const PATIENCE_MS = 200_000;
const STORAGE_ERRORS = ['DISK_FULL', 'STORAGE_FAILED'];

/** One run of a program with a broker, from its start to its exit or crash. */
export class Life {
  broker;
  client;
  /** Set once `close()` has resolved, with no file call having failed. */
  hasClosedCleanly = false;
  /** 'silently', 'with the exit hook', or 'interrupted' if that hook was cut short. */
  endedByHandler;
  openedAtMs;
  warnings = [];
  #deadlineMs;
  #exitFlags;
  #failure;
  #port;
  #expectsDamage;

  constructor({ root, random, trace, clock, nowMs, segmentBytes, capacityBytes }, plan) {
    this.#expectsDamage = plan.expectsDamage;
    this.random = random;
    this.trace = trace;
    this.clock = clock;
    this.skippedAtStartMs = clock.skippedMs;
    this.#deadlineMs = nowMs + PATIENCE_MS;
    this.segmentBytes = segmentBytes;
    this.loop = new EventLoop(nowMs);
    this.hazards = new Hazards(random, trace, plan);
    this.fs = fileSystem(root, this.hazards, this.loop);
    if (capacityBytes) limitCapacity(this.fs, root, capacityBytes);
    this.settings = connectSettings({
      dataDir: `${MOUNT}/app/data`,
      archiveDir: `${MOUNT}/archive`,
      threads: random.between(1, 2),
      logger: { warn: (_, message) => this.#hear(message) },
    });
  }

  /** Whether the program's own code has stopped running. */
  get isOver() {
    return this.hazards.isCut || this.endedByHandler !== undefined;
  }

  /** Runs `program` until it ends or is cut off. */
  run(program) {
    return inWorldOf(this, async () => {
      const { hazards, loop } = this;
      let hasEnded = false;
      void this.attempt(program).then(() => (hasEnded = !this.endedByHandler));
      const isDone = () => hasEnded || this.#exitFlags?.[0] === 1 || hazards.isCut || this.#failure;
      try {
        await loop.runUntil(() => isDone() || loop.nowMs > this.#deadlineMs);
        // A station whose sync has failed takes nothing more, and whoever waits for it waits until the restart.
        assert.ok(isDone() || hazards.hasFailedSync, 'the program hangs');
      } catch (error) {
        if (!hazards.isCut) this.#failure ??= error;
      }
      if (this.#exitFlags?.[0] === 0) this.endedByHandler = 'interrupted';
      hazards.isCut = true;
      this.#port?.emit('close');
      void this.client?.close(0).catch(ignore);
      await loop.abandon();
      if (this.#failure) throw this.#failure;
    });
  }

  async connect() {
    const { dataDir, archiveDir, maxStations, defaults } = this.settings;
    const [port, writerPort] = portPair(this.loop, this.random);
    this.#port = port;
    const options = { dataDir, archiveDir, maxStations, stationDefaults: defaults.station };
    const writer = new ServingThread(writerPort, (services) => new LocalStore(options, services));
    // Small rings lap their readers, and send the larger frames round the ring.
    writer.connections.owners.nextRingBytes = () => 4096;
    this.client = await Client.connect(port, (message) => this.#hear(message), writerPort);
    this.broker = new Broker(this.client, this.settings, undefined);
    this.openedAtMs = this.loop.nowMs;
  }

  /** For a handler that ends the process. An uncaught error runs the exit hook, and a full heap does not. */
  exit({ hasExitHook }) {
    this.endedByHandler = hasExitHook ? 'with the exit hook' : 'silently';
    this.trace.event(`handlers end the process ${this.endedByHandler}`);
    if (hasExitHook) process.listeners('exit').find(({ name }) => name === 'runExitHooks')();
    else this.hazards.isCut = true;
  }

  /** The exit hook blocks its thread until the writer has finished. */
  waitAtExit(flags) {
    this.#exitFlags = flags;
    this.#port.freeze();
  }

  async close() {
    await this.broker.close();
    this.hasClosedCleanly = !this.hazards.hasFailed && !this.hazards.isCut;
  }

  sleep(delayMs) {
    this.#deadlineMs = Math.max(this.#deadlineMs, this.loop.nowMs + delayMs + PATIENCE_MS);
    return new Promise((resolve) => this.loop.after(delayMs, () => this.endedByHandler || resolve()));
  }

  /** Resolves to whether `work` succeeded. An error that no injected fault explains fails the schedule. */
  async attempt(work) {
    try {
      await work();
      return true;
    } catch (error) {
      const isExplained = this.hazards.hasFailed && STORAGE_ERRORS.includes(error.code);
      if (!this.isOver && !isExplained) this.#failure ??= error;
      return false;
    }
  }

  /** Any error of `work` fails the schedule, whatever faults came before. */
  async withoutExcuses(work) {
    await work().catch((error) => {
      throw new Error(error.message, { cause: error });
    });
  }

  #hear(warning) {
    this.warnings.push(warning);
    if (this.hazards.isCut || this.#expectsDamage) return;
    this.trace.note(`warning: ${warning}`);
    if (warning.includes('unfinished write')) this.trace.count('torn tails');
    if (/damaged|is missing|Unexpected failure/.test(warning)) this.#failure ??= new Error(warning);
  }
}
