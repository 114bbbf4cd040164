import assert from 'node:assert/strict';
import { textOf } from '../../helpers/lists.ts';
import { AGES_MS } from '../wall-clock.ts';
import { nameOf, Outbox, Sightings } from './ledger.ts';

const MAX_KILLERS = 2;
const NEVER = new Promise(() => {});

/** Two groups work through a station in which some messages end the process, each time that `workers` gets them. */
export class KillerWorkload {
  #outbox = new Outbox();
  #sightings = new Sightings(this.#outbox);
  #handled = { workers: new Set(), bystanders: new Set() };
  /** By text: how many lives it has ended since a fault or a kill from outside, which may lose their count. */
  #kills = new Map();
  /** Messages that a kill from outside, or a record that a fault left stale, may have shown as running alone. */
  #mayBeCharged = new Set();
  #hasCrashed = false;
  #station;
  #producer;

  constructor(random, traits) {
    this.traits = {
      maxMsgDeliveries: random.between(1, 4),
      partitions: random.between(1, 2),
      parallelism: random.pick([1, 1, 3]),
      ordered: random.pick([false, false, 'key', 'partition']),
      hasExitHook: random.pick([true, false, undefined]),
      hasBystanders: random.chance(0.4),
      ...traits,
    };
  }

  async open(life) {
    const { broker } = life;
    this.#station = await broker.station({
      name: 'jobs',
      partitionsNumber: this.traits.partitions,
      retentionType: 'settled_age_sec',
      retentionValue: AGES_MS / 1000,
    });
    this.#producer = await broker.producer({ stationName: 'jobs' });
    if (this.#outbox.textsThatAre('confirmed').length === 0) await this.#send(life, 8, 0.25);
    for (const group of this.#groups) await this.#consume(life, group);
  }

  step(life) {
    return this.#send(life, life.random.pick([1, 1, 5]), 0.1);
  }

  ended({ hazards, endedByHandler, hasClosedCleanly }, lostPower) {
    const isDisturbed = !endedByHandler || endedByHandler === 'interrupted' || lostPower || hazards.hasFailed;
    if (this.#hasCrashed && isDisturbed && !hasClosedCleanly)
      for (const text of this.#outbox.sent.keys()) this.#mayBeCharged.add(text);
    this.#hasCrashed ||= !hasClosedCleanly;
    if (isDisturbed) for (const text of this.#kills.keys()) this.#kills.set(text, 0);
  }

  async finish(life) {
    await life.broker.idle();
    const stored = await this.#sightings.read(this.#station);
    const letters = await this.#station.deadLetters({ limit: Infinity });
    for (const text of [...this.#outbox.textsThatAre('confirmed'), ...this.#sightings.places.keys()])
      assert.ok(stored.has(text), `${nameOf(text)} was confirmed or seen, and is lost`);
    for (const text of stored) {
      for (const group of this.#groups) {
        const deaths = letters.filter((letter) => letter.group === group && `${letter.data}` === text).length;
        const isKiller = group === 'workers' && text.includes('killer');
        if (isKiller) assert.equal(deaths, 1, `${nameOf(text)} has ${deaths} dead letters`);
        else if (deaths > 0) assert.ok(this.#mayBeCharged.has(text), `${nameOf(text)} is healthy, and dead`);
        else assert.ok(this.#handled[group].has(text), `${group} skipped ${nameOf(text)}`);
        if (deaths > 0) life.trace.count(isKiller ? 'killers found' : 'dead letters of kills from outside');
      }
    }
  }

  get #groups() {
    return this.traits.hasBystanders ? ['bystanders', 'workers'] : ['workers'];
  }

  #send(life, count, killerChance) {
    const { random } = life;
    const drafts = Array.from({ length: count }, () => {
      const isKiller = this.#kills.size < MAX_KILLERS && random.chance(killerChance);
      const message = this.#outbox.compose(random, isKiller ? '-killer' : '');
      if (isKiller) this.#kills.set(message, 0);
      return { message, producerPartitionKey: random.pick(['a', 'b', 'c']) };
    });
    return this.#outbox.send(life, this.#producer, drafts);
  }

  async #consume(life, group) {
    const { maxMsgDeliveries, parallelism, ordered } = this.traits;
    const consumer = await life.broker.consumer({
      stationName: 'jobs',
      consumerName: group,
      maxMsgDeliveries,
      parallelism,
      ordered,
    });
    await consumer.consume((message) => {
      if (life.isOver) return NEVER;
      const text = textOf(message);
      void life.attempt(() => this.#sightings.see(message));
      const end = () =>
        group === 'workers' && text.includes('killer')
          ? this.#kill(life, text)
          : void this.#handled[group].add(text);
      const workMs = life.random.pick([0, 0, 0, 1, 20, 300]);
      return workMs === 0 ? end() : life.sleep(workMs).then(end);
    });
  }

  #kill(life, text) {
    const { maxMsgDeliveries, hasExitHook = life.random.chance(0.5) } = this.traits;
    const kills = this.#kills.get(text) + 1;
    this.#kills.set(text, kills);
    void life.attempt(() =>
      assert.ok(kills <= maxMsgDeliveries + 2, `${nameOf(text)} has ended the process ${kills} times`),
    );
    life.trace.note(`${nameOf(text)} ends the process, time ${kills}`);
    life.exit({ hasExitHook });
    return NEVER;
  }
}
