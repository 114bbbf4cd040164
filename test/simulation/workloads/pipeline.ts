import assert from 'node:assert/strict';
import { CRASH_REASON } from '../../../engine/broker/groups/lanes/crashes.js';
import { textOf } from '../../helpers/lists.ts';
import { AGES_MS } from '../wall-clock.ts';
import { STEP_URL } from '../world.ts';
import { nameOf, Outbox, Sightings } from './ledger.ts';

const LABELS = ['', '', '', '', '-flaky', '-poison', '-astray', '-delayed', '-delayed'];
const ROUTES = [{ headerName: 'route' }, { toStation: 'copies' }];

/**
 * orders: delayed messages → function → group, and sink → copies. Flaky messages fail the function, poison ones
 * the group, and those that are astray the sink. Their dead letters are copied to the graveyard, and resent.
 */
export class PipelineWorkload {
  #outbox = new Outbox();
  #orders = new Sightings(this.#outbox);
  #copies = new Sightings(this.#outbox);
  #handled = new Set();
  /** The text of each dead letter that has been seen, by id. */
  #letters = new Map();
  #stations;
  #producer;
  #isDeclared = false;

  constructor(random, traits) {
    this.traits = {
      partitions: random.between(1, 2),
      functions: random.chance(0.7),
      resends: random.chance(0.5),
      /** Whether functions come and go, and the sink's route changes. */
      changes: random.chance(0.4),
      ackBased: random.chance(0.3),
      ...traits,
    };
  }

  async open(life) {
    const { broker, random } = life;
    const { partitions, functions, ackBased } = this.traits;
    const [graveyard, copies, orders] = await Promise.all([
      broker.station({ name: 'graveyard' }),
      broker.station({ name: 'copies', partitionsNumber: partitions }),
      broker.station({
        name: 'orders',
        partitionsNumber: partitions,
        dlsStation: 'graveyard',
        retentionType: ackBased ? 'ack_based' : 'settled_age_sec',
        retentionValue: AGES_MS / 1000,
      }),
    ]);
    this.#stations = { graveyard, copies, orders };
    await this.#audit();
    const consumer = await broker.consumer({
      stationName: 'orders',
      consumerName: 'workers',
      parallelism: random.between(1, 2),
      maxMsgDeliveries: 2,
      retry: { intervalMs: 60 },
    });
    if (!this.#isDeclared) {
      if (functions) await this.#attachFunction(life, 'orders');
      await this.#attachSink(life, ROUTES[0]);
      this.#isDeclared = true;
    }
    this.#producer = await broker.producer({ stationName: 'orders' });
    consumer.on('deadLetter', (letter) => void life.attempt(() => this.#seeLetter(letter)));
    await consumer.consume(async (message) => {
      await life.attempt(() => this.#handled.add(this.#orders.see(message)));
      if (!textOf(message).includes('poison')) return;
      if (random.chance(0.3)) throw new Error('poisoned');
      message.deadLetter('poisoned');
    });
  }

  async step(life) {
    const { random } = life;
    const { resends, changes } = this.traits;
    const draw = random.fraction();
    const name = random.pick(['orders', 'orders', 'copies', 'graveyard']);
    if (draw < 0.1) await this.#stations[name].compact();
    else if (draw < 0.3 && resends)
      life.trace.count('letters resent', await this.#stations.orders.resendDeadLetters());
    else if (draw < 0.38 && changes) await this.#attachSink(life, random.pick(ROUTES));
    else if (draw < 0.44 && changes) await this.#attachFunction(life, name);
    else if (draw < 0.5 && changes) await this.#detachFunction(life, name);
    else
      await this.#send(
        life,
        Array.from({ length: random.pick([1, 1, 3, 6]) }, () => random.pick(LABELS)),
      );
  }

  ended() {}

  async finish(life) {
    await life.broker.idle();
    // A last letter shows whether the copies before it have slipped.
    await this.#send(life, ['-poison']);
    await life.broker.idle();
    const letters = await this.#audit();
    const countOf = (kind, text) =>
      letters.filter((letter) => letter.kind === kind && `${letter.data}` === text).length;

    for (const [text, { outcome }] of this.#outbox.sent) {
      const arrivals = Number(this.#orders.places.has(text));
      const outcomes = arrivals + countOf('function', text);
      assert.ok(outcomes <= 1, `${nameOf(text)} has ${outcomes} outcomes of its function`);
      assert.ok(outcomes === 1 || outcome !== 'confirmed', `${nameOf(text)} was confirmed, and is lost`);
      // The cuts themselves may find a message running alone, time after time.
      const isCharged = letters.some(
        ({ group, reason, data }) => group === 'workers' && reason === CRASH_REASON && `${data}` === text,
      );
      if (isCharged) life.trace.count('dead letters of kills from outside');
      assert.equal(
        Number(this.#handled.has(text) || isCharged),
        arrivals,
        `the group skipped ${nameOf(text)}`,
      );
      const copies = Number(this.#copies.places.has(text)) + countOf('routing', text);
      assert.equal(copies, arrivals, `${nameOf(text)} has ${copies} outcomes of its sink`);
      const deaths = countOf('poison', text);
      assert.equal(
        deaths,
        text.includes('poison') || isCharged ? arrivals : 0,
        `${nameOf(text)} has ${deaths} dead letters`,
      );
    }
    const onStored = (await this.#stations.graveyard.read({ limit: Infinity })).map(textOf);
    assert.equal(onStored.length, letters.at(-1).id, 'the dlsStation has not one copy for each letter');
    for (const [id, text] of this.#letters)
      assert.ok(onStored[id - 1] === text, `letter ${id} has the wrong copy`);
    life.trace.count('hops audited', this.#copies.places.size + onStored.length);
  }

  #send(life, labels) {
    const { random } = life;
    const drafts = labels.map((label) => ({
      message: this.#outbox.compose(random, label),
      headers: label === '-astray' ? undefined : { route: 'copies' },
      delayMs: label === '-delayed' ? random.pick([1, 50, 1000, 5000]) : 0,
      producerPartitionNumber: random.between(1, this.traits.partitions),
    }));
    return this.#outbox.send(life, this.#producer, drafts);
  }

  #attachFunction({ broker }, stationName) {
    const inputs = { mayFail: stationName === 'orders' };
    return broker.attachFunction({ stationName, name: 'mark', module: STEP_URL, inputs });
  }

  async #detachFunction({ broker }, stationName) {
    await broker.detachFunction({ stationName, name: 'mark' }).catch((error) => {
      if (error.code !== 'NOT_FOUND') throw error;
    });
  }

  #attachSink({ broker }, route) {
    return broker.attachSink({ stationName: 'orders', name: 'copy', consumeFrom: 'beginning', ...route });
  }

  #seeLetter({ id, data }) {
    const text = data.toString();
    assert.ok((this.#letters.get(id) ?? text) === text, `the id of dead letter ${id} is reused`);
    this.#letters.set(id, text);
  }

  /** What holds at any moment. Resolves to the open letters. */
  async #audit() {
    const { orders, copies } = this.#stations;
    const seen = [[...this.#orders.places.keys()], [...this.#copies.places.keys()]];
    const [letters, ...stored] = await Promise.all([
      orders.deadLetters({ limit: Infinity }),
      this.#orders.read(orders),
      this.#copies.read(copies),
    ]);
    for (const letter of letters) this.#seeLetter(letter);
    for (const index of this.traits.ackBased ? [1] : [0, 1]) {
      for (const text of seen[index])
        assert.ok(stored[index].has(text), `${nameOf(text)} was seen, and is lost`);
    }
    this.#orders.assertOrder((text) =>
      /flaky|delayed/.test(text) ? undefined : [0, this.#outbox.sent.get(text).order],
    );
    this.#copies.assertOrder((text) => {
      const source = this.#orders.places.get(text);
      return source && !text.includes('astray') ? [source.partition, source.sequence] : undefined;
    });
    return letters;
  }
}
