import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker } from '../../helpers/broker.js';
import { sorted } from '../../helpers/lists.js';
import { until } from '../../helpers/until.js';
import { collect, countIn, lettersIn, numbers, send, to, valuesIn, withSink } from './stations.js';

const CAP = 10;

test('guarantee 12: under back-pressure', async (t) => {
  const { broker } = await openBroker(t);
  const sinkOf = async (station) => (await station.stats()).sinks[0];
  // A sink that one test leaves blocked must not hold up the next, as it would with broker.idle().
  const drained = (station) => until(async () => (await sinkOf(station)).lag === 0, 10_000);

  /** Resolves once the sink has filled the station `${name}-full`, and has 90 more messages for it. */
  async function blockSink(name, destinationOptions = {}, sourceOptions = {}) {
    const destination = await broker.station({
      name: `${name}-full`,
      maxBacklog: CAP,
      ...destinationOptions,
    });
    const source = await withSink(broker, name, { toStation: destination.name, ...sourceOptions });
    await send(broker, name, numbers(100));
    await until(async () => (await countIn(destination)) === CAP);
    return { source, destination };
  }

  for (const whenFull of ['wait', 'reject']) {
    await t.test(
      `a destination with whenFull '${whenFull}' holds the sink up, and loses nothing`,
      async () => {
        const { source, destination } = await blockSink(whenFull, { whenFull });
        assert.ok((await sinkOf(source)).lag >= 100 - CAP);
        const { values, consumer } = await collect(broker, destination.name);
        await drained(source);
        await consumer.idle();
        assert.deepEqual(values, numbers(100));
        assert.deepEqual(await lettersIn(source), []);
      },
    );
  }

  const kept = {
    dropOldest: numbers(CAP, 90),
    dropNewest: [...numbers(CAP - 1), 99],
    dropWrite: numbers(CAP),
  };
  for (const [whenFull, expected] of Object.entries(kept)) {
    await t.test(`a destination with whenFull '${whenFull}' drops copies, and counts them`, async () => {
      const { source, destination } = await blockSink(whenFull, { whenFull });
      await drained(source);
      assert.deepEqual(await valuesIn(broker, destination.name), expected);
      assert.equal((await destination.stats()).dropped, 90);
    });
  }

  await t.test('ack_based retention keeps what a sink has not copied', async () => {
    const { source, destination } = await blockSink('acked', {}, { retentionType: 'ack_based' });
    await (await collect(broker, 'acked')).consumer.idle();
    assert.deepEqual((await valuesIn(broker, 'acked')).slice(-90), numbers(90, CAP));
    await destination.update({ maxBacklog: 1000 });
    await drained(source);
    assert.deepEqual(await valuesIn(broker, destination.name), numbers(100));
    assert.equal(await countIn(source), 0);
  });

  await t.test('maxBacklog counts what a sink has not copied, until it is detached', async () => {
    await blockSink('capped', {}, { maxBacklog: 100, whenFull: 'reject' });
    await (await collect(broker, 'capped')).consumer.idle();
    await assert.rejects(send(broker, 'capped', numbers(CAP + 1)), { code: 'STATION_FULL' });
    await broker.detachSink({ stationName: 'capped', name: 'out' });
    await send(broker, 'capped', numbers(50));
  });

  await t.test('a purge of the destination makes room for the rest', async () => {
    const { destination } = await blockSink('purged');
    await destination.purge();
    await until(async () => (await countIn(destination)) === CAP);
    assert.deepEqual(await valuesIn(broker, destination.name), numbers(CAP, CAP));
  });

  for (const partitionsNumber of [1, 4]) {
    await t.test(
      `a destroyed destination of ${partitionsNumber} partitions comes back, and gets the rest`,
      async () => {
        const { source, destination } = await blockSink(`gone-${partitionsNumber}`, { partitionsNumber });
        const before = await valuesIn(broker, destination.name);
        await destination.destroy();
        await drained(source);
        const after = await valuesIn(broker, destination.name);
        assert.deepEqual(sorted([...new Set([...before, ...after])]), numbers(100));
        assert.deepEqual(after, sorted([...new Set(after)]));
      },
    );
  }

  for (const storageType of ['disk', 'memory']) {
    await t.test(
      `the other destinations of a ${storageType} station get no second copy when one is destroyed`,
      async () => {
        const name = `pair-${storageType}`;
        const destination = await broker.station({ name: `${name}-full`, maxBacklog: CAP });
        const source = await withSink(broker, name, { storageType });
        await send(broker, name, numbers(100), to(`${name}-free,${name}-full`));
        await until(async () => (await countIn(destination)) === CAP);
        await destination.destroy();
        await drained(source);
        assert.deepEqual(await valuesIn(broker, `${name}-free`), numbers(100));
      },
    );
  }

  await t.test('a sink that is given another route no longer waits for the old one', async () => {
    const { source } = await blockSink('rerouted');
    await broker.attachSink({ stationName: 'rerouted', name: 'out', toStation: 'detour' });
    await drained(source);
    assert.deepEqual((await valuesIn(broker, 'detour')).slice(-90), numbers(90, CAP));
  });

  await t.test('two full stations that route to each other both drain', async () => {
    const names = ['east', 'west'];
    const stations = [];
    for (const [index, name] of names.entries()) {
      stations.push(await broker.station({ name, maxBacklog: 500 }));
      await send(broker, name, numbers(500, 500 * index));
    }
    for (const [index, name] of names.entries()) {
      await broker.attachSink({
        stationName: name,
        name: 'out',
        toStation: names[1 - index],
        consumeFrom: 'beginning',
      });
    }
    await until(async () => (await Promise.all(stations.map(lettersIn))).flat().length === 1000, 10_000);
    assert.deepEqual(await valuesIn(broker, 'east'), numbers(1000));
    assert.deepEqual(await valuesIn(broker, 'west'), [...numbers(500, 500), ...numbers(500)]);
    // Only the way back is refused.
    assert.deepEqual(sorted((await lettersIn(stations[0])).map(([, , value]) => value)), numbers(500, 500));
  });

  await t.test('a full memory destination gets everything as its consumer makes room', async () => {
    await broker.station({ name: 'small', storageType: 'memory', maxMemoryBytes: 256 * 1024 });
    const source = await withSink(broker, 'large');
    const texts = numbers(2000).map((value) => String(value).padEnd(1000));
    await send(broker, 'large', texts, to('small'));
    const { values, consumer } = await collect(broker, 'small');
    await drained(source);
    await consumer.idle();
    assert.deepEqual(values, texts);
  });

  for (const storageType of ['disk', 'memory']) {
    await t.test(
      `a sink that retention overtakes in a ${storageType} station keeps order, and counts only real copies`,
      async () => {
        const name = `hasty-${storageType}`;
        const retention = { retentionType: 'messages', retentionValue: 1500 };
        const source = await withSink(broker, name, { storageType, toStation: `${name}-copy`, ...retention });
        await send(broker, name, [-1]);
        await drained(source);
        for (const round of numbers(60)) await send(broker, name, numbers(1000, 1000 * round));
        await drained(source);
        await until(
          async () =>
            (await sinkOf(source)).processed >=
            (await countIn(await broker.station({ name: `${name}-copy` }))),
        );
        const values = await valuesIn(broker, `${name}-copy`);
        assert.deepEqual(
          values.filter((value, index) => value <= values[index - 1]),
          [],
        );
        assert.equal(values.at(-1), 59_999);
        assert.equal((await sinkOf(source)).processed, values.length);
      },
    );
  }
});
