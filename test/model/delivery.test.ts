// MODEL_SEED and MODEL_RUNS search further than the fixed seed does.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { MONTH_MS, Scene } from '../client/consume/scene.js';
import { until } from '../helpers/until.js';
import { MAX_DELIVERIES, Reference } from './reference.js';

const SETTLEMENTS = {
  ack: (message) => message.ack(),
  nack: (message) => message.nack(),
  shortDelay: (message) => message.delay(2),
  longDelay: (message) => message.delay(MONTH_MS),
  deadLetter: (message) => message.deadLetter(),
};

/** Takes each step on the broker and on the reference. */
class Trial {
  readonly #scene;
  readonly #options;
  readonly #model;
  #consumer;
  #held = [];

  constructor(scene, ordered) {
    this.#scene = scene;
    this.#options = { ordered, maxMsgDeliveries: MAX_DELIVERIES, maxAckTimeMs: Infinity };
    this.#model = new Reference(ordered);
  }

  async run(steps) {
    this.#consumer = await this.#scene.consumer(this.#options);
    for (const [name, ...args] of steps) {
      await this[name](...args);
      await this.#compare();
    }
    while (this.#held.length + this.#model.deliverable.length > 0) {
      await this.fetch(10);
      while (this.#held.length > 0) this.settle(0, 'ack');
    }
    await this.fetch(10);
    await this.#compare();
  }

  async produce(keys) {
    await this.#scene.send(keys.map((key) => ({ key })));
    for (const key of keys) this.#model.produce(key);
    this.#dropExpired();
  }

  async fetch(batchSize) {
    this.#held.push(...(await this.#fetchFrom(this.#consumer, batchSize)));
  }

  settle(pick, outcome) {
    if (this.#held.length === 0) return;
    const [message] = this.#held.splice(pick % this.#held.length, 1);
    SETTLEMENTS[outcome](message);
    this.#model.settle(message.getSequenceNumber(), outcome);
  }

  async missDeadline() {
    const hasty = await this.#scene.consumer({ ...this.#options, maxAckTimeMs: 5 });
    const [message] = await this.#fetchFrom(hasty, 1);
    await hasty.stop();
    if (message) {
      await until(() => message.signal.aborted);
      this.#model.settle(message.getSequenceNumber(), 'overdue');
    }
    await hasty.destroy();
  }

  /** What was held through a seek is settled too late, which must change nothing. */
  async seek(pick, lateOutcome) {
    const sequence = 1 + (pick % (this.#model.messages.length + 1));
    await this.#consumer.seek({ sequence });
    this.#model.seek(sequence);
    for (const message of this.#held.splice(0)) SETTLEMENTS[lateOutcome](message);
  }

  async retain(count) {
    await this.#scene.station.update({ retentionType: 'messages', retentionValue: count });
    this.#model.retain(count);
    this.#dropExpired();
  }

  compact() {
    return this.#scene.station.compact();
  }

  async restart() {
    if (this.#scene.station.options.storageType === 'memory') return;
    await this.#scene.restart();
    this.#consumer = await this.#scene.consumer(this.#options);
    this.#held = [];
    this.#model.restart();
  }

  async #fetchFrom(consumer, batchSize) {
    const isExpected = this.#model.deliverable.length > 0;
    const messages = await consumer.fetch({ batchSize, batchMaxTimeToWaitMs: isExpected ? 15_000 : 0 });
    assert.equal(messages.length > 0, isExpected);
    for (const message of messages) {
      const sequence = message.getSequenceNumber();
      assert.ok(this.#model.deliverable.includes(sequence), `message ${sequence} is out of turn`);
      assert.equal(message.getDeliveryCount(), this.#model.deliver(sequence));
    }
    return messages;
  }

  #dropExpired() {
    const isKept = (message) => this.#model.isKept(message.getSequenceNumber());
    for (const message of this.#held) if (!isKept(message)) message.ack();
    this.#held = this.#held.filter(isKept);
  }

  /** Settlements are not awaited, so the broker may take a moment to agree. */
  async #compare() {
    const { station } = this.#scene;
    const { kept, unsettled, letters } = this.#model;
    const expected = { messages: kept.length, lag: unsettled.length, inFlight: this.#held.length, letters };
    const observe = async () => {
      const { messages, groups } = await station.stats();
      const listed = (await station.deadLetters()).map((letter) => `${letter.sequence}#${letter.deliveries}`);
      return { messages, lag: groups[0].lag, inFlight: groups[0].inFlight, letters: listed };
    };
    await until(async () => isDeepStrictEqual(await observe(), expected), 15_000).catch(async () =>
      assert.deepEqual(await observe(), expected),
    );
  }
}

const step = (weight, name, ...args) => ({ weight, arbitrary: fc.tuple(fc.constant(name), ...args) });
const outcome = fc.constantFrom(...Object.keys(SETTLEMENTS));
const steps = fc.array(
  fc.oneof(
    step(6, 'produce', fc.array(fc.constantFrom(undefined, 'a', 'b'), { minLength: 1, maxLength: 6 })),
    step(10, 'fetch', fc.integer({ min: 1, max: 5 })),
    step(14, 'settle', fc.nat(20), outcome),
    step(3, 'missDeadline'),
    step(2, 'seek', fc.nat(50), outcome),
    step(1, 'retain', fc.integer({ min: 2, max: 20 })),
    step(1, 'compact'),
    step(1, 'restart'),
  ),
  { maxLength: 80, size: 'max' },
);

const { MODEL_SEED = 1, MODEL_RUNS = 4 } = process.env;

for (const [at, ordered] of [false, 'key', 'partition'].entries()) {
  for (const storageType of ['disk', 'memory']) {
    test(`a group with ordered: ${ordered} behaves as the reference does (${storageType})`, async (t) => {
      const property = fc.asyncProperty(steps, async (chosen) => {
        const scene = await Scene.open(t, { storageType });
        await new Trial(scene, ordered).run(chosen).finally(() => scene.broker.close());
      });
      const seed = Number(MODEL_SEED) + at;
      await fc.assert(property, { seed, numRuns: Number(MODEL_RUNS) });
    });
  }
}
