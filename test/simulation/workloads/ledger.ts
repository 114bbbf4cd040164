import assert from 'node:assert/strict';
import { textOf } from '../../helpers/lists.ts';

export const nameOf = (text) => text.slice(0, text.indexOf(':'));

/** What the program has sent, and what it was told about each message. */
export class Outbox {
  /** By text: `{ order, outcome }`, where the outcome is 'confirmed', 'refused' or 'unknown'. */
  sent = new Map();

  compose(random, label = '') {
    const order = this.sent.size;
    const text = `m${order}${label}:`.padEnd(random.pick([0, 0, 0, 100, 100, 600, 2500]), String(order));
    this.sent.set(text, { order, outcome: 'unknown' });
    return text;
  }

  /** Sends one message or a batch, and resolves to their results. */
  async send(life, producer, drafts) {
    try {
      const results =
        drafts.length > 1 ? await producer.produceBatch(drafts) : [await producer.produce(drafts[0])];
      for (const { message } of drafts) this.sent.get(message).outcome = 'confirmed';
      life.trace.count('messages confirmed', drafts.length);
      return results;
    } catch (error) {
      const [{ message, msgId }] = drafts;
      const { errors } = life.hazards;
      if (errors.size === 1 && errors.has('EMFILE')) assert.fail(`a produce did not wait: ${error.message}`);
      if (!life.isOver && !error.mayBeStored && drafts.length === 1 && !msgId)
        this.sent.get(message).outcome = 'refused';
      throw error;
    }
  }

  textsThatAre(outcome) {
    return [...this.sent.keys()].filter((text) => this.sent.get(text).outcome === outcome);
  }

  assertSent(text) {
    assert.ok(this.sent.has(text), `a message that nobody sent is stored: ${text}`);
    assert.notEqual(this.sent.get(text).outcome, 'refused', `${nameOf(text)} was refused, and is stored`);
  }
}

/** Every place in one station at which anyone has seen a message: in a receipt, a delivery or a read. */
export class Sightings {
  /** By text: `{ partition, sequence }`. */
  places = new Map();
  #texts = new Map();
  #outbox;

  constructor(outbox) {
    this.#outbox = outbox;
  }

  add(text, partition, sequence) {
    this.#outbox.assertSent(text);
    const key = `${partition}/${sequence}`;
    const earlier = this.#texts.get(key) ?? text;
    assert.ok(earlier === text, `sequence ${key} was ${nameOf(earlier)}, and is reused for ${nameOf(text)}`);
    assert.ok(!this.places.has(text) || this.#texts.has(key), `${nameOf(text)} is doubled, at ${key}`);
    this.#texts.set(key, text);
    this.places.set(text, { partition, sequence });
    return text;
  }

  see(message) {
    return this.add(textOf(message), message.getPartition(), message.getSequenceNumber());
  }

  /** Resolves to the texts that the station holds. */
  async read(station, options = {}) {
    const partitions = Array.from({ length: station.options.partitionsNumber }, (_, index) => index + 1);
    const pages = await Promise.all(
      partitions.map((partition) => station.read({ partition, limit: Infinity, ...options })),
    );
    return new Set(pages.flat().map((message) => this.see(message)));
  }

  /** `rankOf` gives a message's line and its rank in that, or nothing for a message that is outside the order. */
  assertOrder(rankOf) {
    const lasts = new Map();
    for (const [text, { partition }] of [...this.places].toSorted(
      ([, a], [, b]) => a.sequence - b.sequence,
    )) {
      const [line, rank] = rankOf(text) ?? [];
      if (rank === undefined) continue;
      assert.ok(rank > (lasts.get(`${partition}/${line}`) ?? -1), `${nameOf(text)} is out of order`);
      lasts.set(`${partition}/${line}`, rank);
    }
  }
}
