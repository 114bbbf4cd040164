import assert from 'node:assert/strict';
import { AGES_MS } from '../wall-clock.ts';
import { nameOf, Outbox, Sightings } from './ledger.ts';

const KEPT_MESSAGES = 4;
const RETENTIONS = {
  all: { retentionType: 'settled_age_sec', retentionValue: AGES_MS / 1000 },
  newest: { retentionType: 'messages', retentionValue: KEPT_MESSAGES },
  archive: { retentionType: 'messages', retentionValue: KEPT_MESSAGES, tieredStorageEnabled: true },
  acks: { retentionType: 'ack_based' },
};

/** One station with its producers and groups, while its segments roll, shrink, expire, move and are purged. */
export class LogWorkload {
  #outbox = new Outbox();
  #sightings = new Sightings(this.#outbox);
  #retried = new Set();
  #handled = new Set();
  #handledOnce = new Set();
  /** Acks that this life has made, or that a clean close has saved. */
  #acked = new Set();
  #savedAcks = new Set();
  /** Messages that a purge or, under `durability: 'write'`, a power cut may have taken; those that a purge has. */
  #mayBeGone = new Set();
  #purged = new Set();
  #synced = new Set();
  #purgesUnderWay = 0;
  #station;
  #producer;
  #consumer;

  constructor(random, traits) {
    this.traits = {
      name: 'events',
      durability: random.pick(['fsync', 'fsync', 'write']),
      partitions: random.between(1, 2),
      retention: random.pick(['all', 'all', 'newest', 'archive', 'acks']),
      ids: random.chance(0.3),
      purges: random.chance(0.25),
      atMostOnce: random.chance(0.25),
      ...traits,
    };
  }

  async open(life) {
    const { name, durability, partitions, retention, atMostOnce } = this.traits;
    const { broker, random } = life;
    this.#consumer = undefined;
    this.#station = await broker.station({
      name,
      durability,
      partitionsNumber: partitions,
      idempotencyWindowMs: AGES_MS,
      ...RETENTIONS[retention],
    });
    await this.#audit();
    this.#producer = await broker.producer({ stationName: this.traits.name });
    if (random.chance(0.7)) await this.#consume(life);
    if (!atMostOnce || retention === 'acks') return;
    const once = await broker.consumer({
      stationName: this.traits.name,
      consumerName: 'once',
      deliveryStrategy: 'atMostOnce',
    });
    await once.consume((message) => life.attempt(() => this.#handleOnce(message)));
  }

  step(life) {
    const draw = life.random.fraction();
    if (draw < 0.15) return this.#station.compact();
    if (draw < 0.25 && this.traits.purges) return this.#purge();
    if (draw < 0.4 && this.traits.ids) return this.#retry(life);
    const count = life.random.pick([1, 1, 1, 2, 5]);
    return this.#send(
      life,
      Array.from({ length: count }, () => this.#compose(life)),
    );
  }

  ended({ hazards, hasClosedCleanly }, lostPower) {
    if (hasClosedCleanly) {
      this.#savedAcks = new Set(this.#acked);
      this.#synced = new Set(this.#sightings.places.keys());
    }
    this.#acked = new Set(this.#savedAcks);
    this.#purgesUnderWay = 0;
    if (this.traits.durability === 'fsync' || !(lostPower || hazards.hasFailedSync)) return;
    for (const text of this.#outbox.sent.keys()) if (!this.#synced.has(text)) this.#mayBeGone.add(text);
  }

  async finish(life) {
    if (!this.#consumer) await this.#consume(life);
    await this.#send(life, [this.#compose(life)]);
    await this.#consumer.idle();
    for (const text of await this.#audit())
      assert.ok(this.#handled.has(text), `the group skipped ${nameOf(text)}`);
  }

  #compose({ random }) {
    const text = this.#outbox.compose(random);
    if (this.#purgesUnderWay > 0) this.#mayBeGone.add(text);
    return text;
  }

  async #send(life, texts) {
    const { ids, partitions } = this.traits;
    const drafts = texts.map((message) => ({
      message,
      msgId: ids ? nameOf(message) : undefined,
      producerPartitionNumber: life.random.between(1, partitions),
    }));
    const results = await this.#outbox.send(life, this.#producer, drafts);
    results.forEach(({ partition, sequence }, index) =>
      this.#sightings.add(texts[index], partition, sequence),
    );
  }

  /** A message that is sent again under its id must stay where it is, if it is anywhere. */
  async #retry(life) {
    const text = life.random.pick([...this.#outbox.sent.keys()].slice(-6));
    if (!text || this.#mayBeGone.has(text) || this.#purgesUnderWay > 0) return;
    if (!this.#sightings.places.has(text)) this.#retried.add(text);
    await this.#send(life, [text]);
  }

  async #purge() {
    const confirmed = [...this.#sightings.places.keys()];
    for (const text of this.#outbox.sent.keys()) this.#mayBeGone.add(text);
    this.#purgesUnderWay++;
    await this.#station.purge().finally(() => this.#purgesUnderWay--);
    for (const text of confirmed) this.#purged.add(text);
  }

  async #consume(life) {
    this.#consumer = await life.broker.consumer({
      stationName: this.traits.name,
      consumerName: 'workers',
      parallelism: life.random.between(1, 3),
      maxMsgDeliveries: Infinity,
      retry: { intervalMs: 100 },
    });
    await this.#consumer.consume(async (message) => {
      let text;
      await life.attempt(() => {
        text = this.#sightings.see(message);
        assert.ok(
          !this.#acked.has(text),
          `${nameOf(text)} was acked, and is delivered again without a cause`,
        );
      });
      if (life.random.chance(0.2)) await life.sleep(life.random.pick([1, 80]));
      if (life.hazards.isCut || life.random.chance(0.1)) throw new Error('try again');
      this.#handled.add(text);
      this.#acked.add(text);
    });
  }

  #handleOnce(message) {
    const text = this.#sightings.see(message);
    assert.ok(!this.#handledOnce.has(text), `${nameOf(text)} was delivered twice to an at-most-once group`);
    this.#handledOnce.add(text);
  }

  async #audit() {
    const { retention } = this.traits;
    const sightings = this.#sightings;
    const stored = await sightings.read(this.#station);
    const archived =
      retention === 'archive' ? await sightings.read(this.#station, { archived: true }) : new Set();
    const keptBeyond = ({ partition, sequence }) =>
      [...sightings.places.values()].filter(
        (place) => place.partition === partition && place.sequence > sequence,
      ).length;
    for (const [text, place] of sightings.places) {
      assert.ok(!(stored.has(text) && this.#purged.has(text)), `${nameOf(text)} was purged, and is back`);
      const hasExpired =
        (retention === 'acks' && this.#handled.has(text)) ||
        (retention === 'newest' &&
          (keptBeyond(place) >= KEPT_MESSAGES || this.traits.durability === 'write'));
      assert.ok(
        stored.has(text) || archived.has(text) || hasExpired || this.#mayBeGone.has(text),
        `${nameOf(text)} was confirmed or seen at ${place.partition}/${place.sequence}, and is lost`,
      );
    }
    sightings.assertOrder((text) =>
      this.#retried.has(text) ? undefined : [0, this.#outbox.sent.get(text).order],
    );
    return stored;
  }
}
