import assert from 'node:assert/strict';
import { textOf } from '../../helpers/lists.ts';
import { HOUR_MS } from '../wall-clock.ts';
import { nameOf, Outbox, Sightings } from './ledger.ts';

const RETENTION_MS = 2 * HOUR_MS;
const ID_WINDOW_MS = 40_000;
const RETRY_MS = 20_000;
const IDS = ['a', 'b'];
const DELAYS_MS = [0, 0, 0, 3000, 60_000];
/** Stored times stand still through a small step back, and work that meets a fault is tried again. */
const SLACK_MS = 10_000;

/**
 * All that depends on time: delays, retries, ids, and the expiry of messages and dead letters. Nothing may happen
 * early unless the clock has skipped that much, and once the clock is right everything must happen in its time.
 */
export class TimeWorkload {
  static faults = ['clock step'];
  #outbox = new Outbox();
  #sightings = new Sightings(this.#outbox);
  #handled = new Set();
  /** By text, in virtual time less the clock's skips, before which it must not be delivered. */
  #dues = new Map();
  /** By id: when it was last stored. */
  #ids = new Map();
  #idsUnderWay = new Set();
  #skippedAtOpeningMs = 0;
  #hasFirstMessage = false;
  /** A time that the clock gave too early is believed, unless an earlier message shows it to be wrong. */
  #isFirstTimeRight = true;
  #stations;
  #consumer;

  constructor(random, traits) {
    this.traits = { retentionType: random.pick(['settled_age_sec', 'message_age_sec']), ...traits };
  }

  async open(life) {
    const { broker, clock, random } = life;
    this.#skippedAtOpeningMs = life.skippedAtStartMs;
    this.#consumer = undefined;
    const [timed, once] = await Promise.all([
      broker.station({
        name: 'timed',
        retentionType: this.traits.retentionType,
        retentionValue: RETENTION_MS / 1000,
        dlsRetentionSeconds: RETENTION_MS / 1000,
      }),
      broker.station({ name: 'once', idempotencyWindowMs: ID_WINDOW_MS }),
    ]);
    this.#stations = { timed, once };
    if (!this.#hasFirstMessage) {
      this.#isFirstTimeRight &&= clock.mostBehindMs === 0;
      await this.#send(life, '', 0);
      this.#hasFirstMessage = true;
    }
    await this.#audit(life);
    if (random.chance(0.7)) await this.#consume(life);
  }

  step(life) {
    const { random } = life;
    const draw = random.fraction();
    if (draw < 0.08) return this.#stations.timed.compact();
    if (draw < 0.16) return this.#audit(life);
    if (draw < 0.45) return this.#sendWithId(life, random.pick(IDS));
    return this.#send(life, random.pick(['', '', '-retried', '-poison']), random.pick(DELAYS_MS));
  }

  ended() {
    this.#idsUnderWay.clear();
  }

  async finish(life) {
    const { clock, loop } = life;
    const { timed } = this.#stations;
    if (!this.#consumer) await this.#consume(life);
    const last = await this.#send(life, '', 0);
    await life.sleep(Math.max(...DELAYS_MS) + RETRY_MS + SLACK_MS);
    const stored = await this.#audit(life);
    for (const text of [...this.#outbox.textsThatAre('confirmed'), ...stored]) {
      const mayHaveExpired = !stored.has(text) && this.#mayExpireUnhandled(life);
      assert.ok(this.#handled.has(text) || mayHaveExpired, `${nameOf(text)} is overdue`);
    }
    for (const id of IDS) await this.#sendWithId(life, id);
    assert.ok(stored.has(last) || this.#mayExpire(life), 'a new message has expired');
    const sentAtMs = clock.timeAt(loop.nowMs);
    const { sequence } = this.#sightings.places.get(await this.#send(life, '', 0));
    const [message] = await timed.read({ from: sequence });
    const offMs = message ? message.getTimeSent() - sentAtMs : 0;
    assert.ok(Math.abs(offMs) < SLACK_MS, `a new message's time is off by ${offMs} ms`);
    life.trace.count('timed messages audited', this.#handled.size);
  }

  /** After the last life's `finish`. */
  async outlast(life) {
    // A time that was ahead is believed once the clock is half way there, if its message is still stored.
    const { mostAheadMs } = life.clock;
    await life.sleep(RETENTION_MS + Math.min(mostAheadMs, 2 * RETENTION_MS) + SLACK_MS);
    const { messages, deadLetters, delayed } = await this.#stations.timed.stats();
    assert.deepEqual({ messages, deadLetters, delayed }, { messages: 0, deadLetters: 0, delayed: 0 });
  }

  async #send(life, label, delayMs) {
    const message = this.#outbox.compose(life.random, label);
    if (delayMs > 0) this.#dues.set(message, life.loop.nowMs + this.#skippedAtOpeningMs + delayMs);
    const producer = await life.broker.producer({ stationName: 'timed' });
    const [{ sequence }] = await this.#outbox.send(life, producer, [{ message, delayMs }]);
    if (delayMs === 0) this.#sightings.add(message, 1, sequence);
    return message;
  }

  async #sendWithId(life, msgId) {
    if (this.#idsUnderWay.has(msgId)) return;
    const { loop, clock } = life;
    const last = this.#ids.get(msgId);
    const sent = { life, fromMs: loop.nowMs, toMs: Infinity, skippedMs: clock.skippedMs };
    this.#idsUnderWay.add(msgId);
    this.#ids.delete(msgId);
    const { duplicate } = await life.broker.produce({ stationName: 'once', message: 'x', msgId });
    this.#idsUnderWay.delete(msgId);
    sent.toMs = loop.nowMs;
    if (!duplicate || last) this.#ids.set(msgId, duplicate ? last : sent);
    if (!last) return;
    const skippedMs = last.life === life ? 0 : clock.skippedMs - last.skippedMs;
    if (sent.toMs - last.fromMs + skippedMs < ID_WINDOW_MS - SLACK_MS)
      assert.ok(duplicate, `the id ${msgId} has left its window early`);
    if (sent.fromMs - Math.max(last.toMs, life.openedAtMs) > ID_WINDOW_MS)
      assert.ok(!duplicate, `the id ${msgId} has not left its window`);
    life.trace.count('ids audited');
  }

  async #consume(life) {
    const { broker, loop, clock } = life;
    const failedAtMs = new Map();
    this.#consumer = await broker.consumer({
      stationName: 'timed',
      consumerName: 'workers',
      maxMsgDeliveries: Infinity,
      retry: { intervalMs: RETRY_MS },
    });
    await this.#consumer.consume(async (message) => {
      const text = textOf(message);
      await life.attempt(() => {
        this.#sightings.see(message);
        const earlyMs = (this.#dues.get(text) ?? 0) - (loop.nowMs + clock.skippedMs);
        assert.ok(earlyMs < 1100, `${nameOf(text)} is delivered ${earlyMs} ms before its delay is over`);
        const waitedMs = loop.nowMs - (failedAtMs.get(text) ?? loop.nowMs - RETRY_MS);
        assert.ok(waitedMs >= RETRY_MS - 1, `${nameOf(text)} is retried after ${waitedMs} ms`);
      });
      if (text.includes('retried') && message.getDeliveryCount() === 1) {
        failedAtMs.set(text, loop.nowMs);
        throw new Error('try again');
      }
      this.#handled.add(text);
      if (text.includes('poison')) message.deadLetter('poisoned');
    });
  }

  #mayExpire({ clock, loop }) {
    const isBehindBelieved = !this.#isFirstTimeRight || clock.mostAheadMs > 0;
    return loop.nowMs + clock.mostAheadMs + (isBehindBelieved ? clock.mostBehindMs : 0) >= RETENTION_MS;
  }

  #mayExpireUnhandled(life) {
    return this.traits.retentionType === 'message_age_sec' && this.#mayExpire(life);
  }

  async #audit(life) {
    const seen = [...this.#sightings.places.keys()];
    const stored = await this.#sightings.read(this.#stations.timed);
    for (const text of seen) {
      const mayBeGone = this.#handled.has(text) ? this.#mayExpire(life) : this.#mayExpireUnhandled(life);
      assert.ok(stored.has(text) || mayBeGone, `${nameOf(text)} has expired early`);
    }
    return stored;
  }
}
