import assert from 'node:assert/strict';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Random } from '../simulation/random.js';
import { valuesIn } from '../steps/sinks/stations.js';
import { openBroker, tempDir } from '../helpers/broker.js';

const STEPS = new URL('./fixtures/steps.js', import.meta.url);
/** These are created, purged and destroyed. `main` and `copy` meet every call that loses nothing. */
const PASSING = ['a', 'b', 'c'];
const EXPECTED_CODES = ['STATION_DESTROYED', 'GROUP_DELETED', 'NOT_FOUND', 'CLOSED'];
const HANG_MS = 60_000;

/** Admin calls, traffic and `close()`, none of which waits for another, over a few openings of one directory. */
export class Race {
  random;
  broker;
  unexpected = [];
  handled = new Set();
  /** By station, the confirmed values that nothing has been asked to delete. */
  kept = new Map([...PASSING, 'main'].map((name) => [name, new Set()]));
  /** By station, how many deleting calls have begun, and how many of them have not ended. */
  deletions = new Map([...PASSING, 'main'].map((name) => [name, { begun: 0, open: 0 }]));
  #t;
  #dataDir;
  #lastValue = 0;
  #warnings = [];

  constructor(t, seed) {
    this.#t = t;
    this.#dataDir = tempDir(t);
    this.random = new Random(seed);
  }

  async run(openings, steps) {
    for (let opening = 0; opening < openings; opening++) {
      await this.#open();
      const calls = [];
      const closeAt = this.random.between(steps / 2, steps - 1);
      for (let step = 0; step < steps; step++) {
        const [name, action] = step === closeAt ? ['close', close] : this.random.pick(WEIGHTED_ACTIONS);
        calls.push(this.#attempt(name, () => action(this, this.random.pick(PASSING))));
        await this.random.pick([() => {}, () => {}, nextTurn, () => sleep(1), () => sleep(5)])();
      }
      await Promise.all(calls);
    }
    await this.#open();
    await this.#attempt('idle', () => this.broker.idle());
    await this.#audit();
  }

  async produce(stationName, send) {
    const values = Array.from({ length: this.random.between(1, 5) }, () => ++this.#lastValue);
    const deletions = this.deletions.get(stationName);
    const { begun, open } = deletions;
    await send(values.map((message) => ({ message })));
    if (open === 0 && deletions.begun === begun)
      for (const value of values) this.kept.get(stationName).add(value);
  }

  async deleting(stationName, work) {
    const deletions = this.deletions.get(stationName);
    deletions.begun++;
    deletions.open++;
    this.kept.get(stationName).clear();
    await work().finally(() => deletions.open--);
  }

  async #open() {
    const { broker, warnings } = await openBroker(this.#t, { dataDir: this.#dataDir });
    this.broker = broker;
    this.#warnings.push(warnings);
    await broker.station({ name: 'main', partitionsNumber: 2 });
    await broker.attachSink({ stationName: 'main', name: 'copy', toStation: 'copy' });
    const consumer = await broker.consumer({ stationName: 'main', consumerName: 'reader' });
    await consumer.consume((message) => void this.handled.add(message.getDataAsJson()));
  }

  async #attempt(name, work) {
    const timer = new AbortController();
    const hang = sleep(HANG_MS, undefined, timer).then(() => assert.fail('it hangs'));
    try {
      await Promise.race([work(), hang]);
    } catch (error) {
      if (!EXPECTED_CODES.includes(error.code)) this.unexpected.push(`${name}: ${error.stack}`);
    }
    timer.abort();
  }

  async #audit() {
    const warnings = this.#warnings.flat().map(({ message }) => message);
    assert.deepEqual([...this.unexpected, ...warnings.filter((text) => /Unexpected|thread/.test(text))], []);
    for (const [name, kept] of this.kept) {
      const stored = new Set(await valuesIn(this.broker, name));
      assert.deepEqual(
        [...kept].filter((value) => !stored.has(value)),
        [],
        `lost from ${name}`,
      );
      assert.deepEqual(await (await this.broker.findStation(name)).deadLetters(), []);
    }
    const [main, copy] = [await valuesIn(this.broker, 'main'), await valuesIn(this.broker, 'copy')];
    const inOrder = (values) => values.toSorted((a, b) => a - b);
    assert.ok(this.kept.get('main').size > 0);
    assert.equal(new Set(main).size, main.length);
    assert.deepEqual(inOrder(copy), inOrder(main));
    assert.deepEqual(inOrder([...this.handled]), inOrder(main));
  }
}

const close = ({ broker, random }) => broker.close({ timeoutMs: random.pick([0, 20, 2000]) });
const either = ({ random }, name) => random.pick([name, 'main']);
const onStation = async ({ broker }, name, work) => work(await broker.station({ name }));

const TRAFFIC = {
  produce(race, name) {
    const stationName = either(race, name);
    const { broker } = race;
    return race.produce(stationName, (batch) =>
      Promise.all(batch.map((one) => broker.produce({ stationName, ...one }))),
    );
  },
  produceBatch(race, name) {
    const stationName = either(race, name);
    const { broker } = race;
    return race.produce(stationName, async (batch) =>
      (await broker.producer({ stationName })).produceBatch(batch),
    );
  },
};

const ADMIN = {
  create: ({ broker, random }, name) => broker.station({ name, partitionsNumber: random.between(1, 3) }),
  destroy: (race, name) => race.deleting(name, () => race.broker.destroyStation(name)),
  purge: (race, name) => race.deleting(name, () => onStation(race, name, (station) => station.purge())),
  update: (race, name) =>
    onStation(race, either(race, name), (station) =>
      station.update({
        durability: race.random.pick(['fsync', 'write']),
        compression: race.random.chance(0.5),
      }),
    ),
  seek: (race, name) =>
    onStation(race, either(race, name), (station) => station.seekGroup('reader', { sequence: 1 })),
  deleteGroup: (race, name) => onStation(race, name, (station) => station.deleteGroup('reader')),
  compact: (race, name) => onStation(race, either(race, name), (station) => station.compact()),
  stats: ({ broker }) => broker.stats(),
  attachFunction: (race, name) =>
    race.broker.attachFunction({
      stationName: either(race, name),
      name: 'pass',
      module: STEPS,
      export: 'pass',
    }),
  detachFunction: (race, name) =>
    race.broker.detachFunction({ stationName: either(race, name), name: 'pass' }),
  attachSink: ({ broker }, name) => broker.attachSink({ stationName: 'main', name, toStation: name }),
  attachOwnSink: ({ broker }, name) =>
    broker.attachSink({ stationName: name, name: 'own', toStation: 'spill' }),
  detachSink: ({ broker }, name) => broker.detachSink({ stationName: 'main', name }),
  destroySpill: ({ broker }) => broker.destroyStation('spill'),
  async consume({ broker, random }, stationName) {
    const consumer = await broker.consumer({ stationName, consumerName: 'reader' });
    await consumer.consume(
      random.pick([() => {}, { module: STEPS, export: 'forward', inputs: { to: 'spill' } }]),
    );
    await sleep(random.between(0, 50));
    await consumer.stop();
  },
};

const WEIGHTED_ACTIONS = [
  ...Object.entries(ADMIN),
  ...Array.from({ length: 5 }, () => Object.entries(TRAFFIC)).flat(),
];
