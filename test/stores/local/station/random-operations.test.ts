import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { openBroker } from '../../../helpers/broker.js';
import { assertStats, batchOf, drain, padded, readValues, valuesOf } from './helpers.js';

/** What one partition without groups should hold. */
class Model {
  settings = {
    retentionType: 'messages',
    retentionValue: Infinity,
    maxBacklog: Infinity,
    whenFull: 'dropWrite',
  };
  payloads = [];

  get bytes() {
    return this.payloads.reduce((total, { length }) => total + length, 0);
  }

  add(payload) {
    const { maxBacklog, whenFull } = this.settings;
    if (this.payloads.length >= maxBacklog && whenFull !== 'dropOldest') {
      if (whenFull === 'dropWrite') return;
      this.payloads.pop();
    }
    this.payloads.push(payload);
  }

  trim() {
    const { retentionType, retentionValue, maxBacklog, whenFull } = this.settings;
    while ((retentionType === 'bytes' ? this.bytes : this.payloads.length) > retentionValue)
      this.payloads.shift();
    while (whenFull === 'dropOldest' && this.payloads.length > maxBacklog) this.payloads.shift();
  }
}

const changes = fc.oneof(
  fc.record({ retentionType: fc.constant('messages'), retentionValue: fc.constantFrom(1, 6, 20, Infinity) }),
  fc.record({ retentionType: fc.constant('bytes'), retentionValue: fc.constantFrom(100, 70_000, 500_000) }),
  fc.record({
    maxBacklog: fc.constantFrom(4, 12, Infinity),
    whenFull: fc.constantFrom('dropOldest', 'dropNewest', 'dropWrite'),
  }),
);
const operation = fc.oneof(
  {
    weight: 12,
    arbitrary: fc.record({ sizes: fc.array(fc.constantFrom(8, 40, 5000), { minLength: 1, maxLength: 8 }) }),
  },
  { weight: 3, arbitrary: fc.record({ sizes: fc.constant([60_000]) }) },
  { weight: 4, arbitrary: fc.record({ update: changes }) },
  { weight: 3, arbitrary: fc.record({ call: fc.constantFrom('compact', 'compact', 'compact', 'purge') }) },
);

for (const storageType of ['disk', 'memory']) {
  test(`random produces, updates, compactions and purges leave what the model does (${storageType})`, async (t) => {
    const { broker, dataDir } = await openBroker(t);
    const expected = new Map();
    const property = fc.asyncProperty(
      fc.array(operation, { minLength: 30, maxLength: 50 }),
      async (operations) => {
        const model = new Model();
        const name = `run-${expected.size}`;
        expected.set(name, model);
        const station = await broker.station({
          name,
          storageType,
          maxMemoryBytes: 4_000_000,
          ...model.settings,
        });
        const producer = await broker.producer({ stationName: name });
        let last = 0;
        for (const { sizes, update, call } of operations) {
          const payloads = (sizes ?? []).map((size) => padded(++last, size));
          await producer.produceBatch(batchOf(payloads));
          for (const payload of payloads) model.add(payload);
          if (update) await station.update(update);
          if (call) await station[call]();
          if (call === 'purge') model.payloads = [];
          Object.assign(model.settings, update);
          model.trim();
          assert.deepEqual(await readValues(station), model.payloads.map(Number));
          await assertStats(station, { messages: model.payloads.length, bytes: model.bytes });
        }
        const consumer = await broker.consumer({ stationName: name, consumerName: 'billing' });
        assert.deepEqual(valuesOf(await drain(consumer)), model.payloads.map(Number));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 6, endOnFailure: true });

    await broker.close();
    for (const station of await (await openBroker(t, { dataDir })).broker.stations()) {
      const payloads = storageType === 'disk' ? expected.get(station.name).payloads : [];
      assert.deepEqual(await readValues(station), payloads.map(Number));
    }
  });
}
