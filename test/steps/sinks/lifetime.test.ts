import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openBroker, tempDir } from '../../helpers/broker.js';
import { attachGate } from '../../helpers/gate.js';
import { startProgram } from '../../helpers/program.js';
import { until } from '../../helpers/until.js';
import {
  attachStep,
  collect,
  countIn,
  fixture,
  lettersIn,
  numbers,
  send,
  valuesIn,
  withSink,
} from './stations.js';

test('in a running pipeline', async (t) => {
  const { broker } = await openBroker(t);

  await t.test('idle() waits for functions, sinks and the consumers behind them', async (step) => {
    const source = await withSink(broker, 'first', { toStation: 'second' });
    await withSink(broker, 'second', { toStation: 'third' });
    await attachStep(broker, 'second', 'double');
    const gate = await attachGate(step, broker, 'first', { only: 0 });
    const [near, far] = [await collect(broker, 'first'), await collect(broker, 'third')];
    await send(broker, 'first', numbers(50));
    const seen = [
      near.consumer.idle().then(() => [...near.values]),
      broker.idle().then(() => [...far.values]),
    ];
    await gate.reached();
    assert.equal((await source.stats()).functions[0].lag, 50);
    gate.open();
    assert.deepEqual(await Promise.all(seen), [numbers(50), numbers(50).map((value) => value * 2)]);
  });

  for (const storageType of ['disk', 'memory']) {
    await t.test(
      `an input that is purged from a ${storageType} station while it runs never follows a later one`,
      async (step) => {
        const name = `purged-${storageType}`;
        const station = await broker.station({ name, storageType });
        const gate = await attachGate(step, broker, name, { only: 0 });
        await send(broker, name, [0]);
        await gate.reached();
        await station.purge();
        await send(broker, name, [1]);
        // The later input may pass the purged one or wait for it, so there is no condition to wait for.
        await until(() => countIn(station), 300).catch(() => {});
        gate.open();
        await broker.idle();
        // Gives the held call time to end.
        await send(broker, name, [0, 2]);
        await broker.idle();
        const values = await valuesIn(broker, name);
        assert.deepEqual(values.slice(values.indexOf(1)), [1, 0, 2]);
      },
    );
  }

  await t.test(
    'a function that never returns for one message holds up the others only until its deadline',
    async (step) => {
      const source = await withSink(broker, 'hung', { toStation: 'hung-copy' });
      await attachStep(broker, 'hung', 'hangOnce', {
        inputs: { directory: tempDir(step) },
        maxAckTimeMs: 500,
      });
      await send(broker, 'hung', numbers(1000));
      await until(async () => (await source.stats()).sinks[0].processed === 1000, 20_000);
      assert.deepEqual(await valuesIn(broker, 'hung-copy'), numbers(1000));
    },
  );

  await t.test('pool threads that die in the middle of a lease lose and double nothing', async (step) => {
    const directory = tempDir(step);
    const source = await withSink(broker, 'mortal', { toStation: 'mortal-copy' });
    await attachStep(broker, 'mortal', 'exitOnce', { inputs: { directory } });
    await send(broker, 'mortal', numbers(5000));
    await broker.idle();
    assert.deepEqual(readdirSync(directory).toSorted(), ['1500', '3500']);
    assert.deepEqual(await valuesIn(broker, 'mortal-copy'), numbers(5000));
    assert.deepEqual(await lettersIn(source), []);
    const { functions, sinks } = await source.stats();
    assert.deepEqual([functions[0].processed, sinks[0].processed], [5000, 5000]);
  });
});

test('after close() in mid-flight, the next opening carries on where it stopped', async (t) => {
  const { broker: first, dataDir } = await openBroker(t);
  const source = await withSink(first, 'source', { toStation: 'copy' });
  await attachStep(first, 'source', 'refuseSevens');
  // The cap stops the sink in the middle of a frame.
  const copy = await first.station({ name: 'copy', maxBacklog: 1234 });
  await withSink(first, 'memory', { storageType: 'memory', toStation: 'memory-copy' });
  await withSink(first, 'detached', { toStation: 'detached-copy' });
  await first.detachSink({ stationName: 'detached', name: 'out' });
  await send(first, 'memory', [1, 2]);
  await send(first, 'source', numbers(7000));
  await until(
    async () => (await countIn(copy)) === 1234 && (await valuesIn(first, 'memory-copy')).length === 2,
  );
  await send(first, source.name, numbers(7000, 7000));
  await first.close();

  const { broker } = await openBroker(t, { dataDir });
  await (await broker.station({ name: 'copy' })).update({ maxBacklog: 100_000 });
  for (const name of ['memory', 'detached']) await send(broker, name, [3]);
  await broker.idle();
  assert.deepEqual(
    await valuesIn(broker, 'copy'),
    numbers(14_000).filter((value) => value % 7 !== 0),
  );
  assert.deepEqual(await valuesIn(broker, 'memory-copy'), [1, 2, 3]);
  assert.deepEqual(await valuesIn(broker, 'detached-copy'), []);
  const { functions, sinks, deadLetters } = await (await broker.station({ name: 'source' })).stats();
  assert.deepEqual(
    [functions[0].processed, functions[0].failed, sinks[0].processed, deadLetters],
    [12_000, 2000, 12_000, 2000],
  );
});

/** Resolves to a closed directory in which `waiting` messages have been sent to a sink into "copy". */
async function prepare(t, copyOptions, waiting) {
  const { broker, dataDir } = await openBroker(t, { threads: 1 });
  await broker.station({ name: 'copy', ...copyOptions });
  await withSink(broker, 'source', { toStation: 'copy' });
  await send(broker, 'source', numbers(waiting));
  await broker.close();
  return dataDir;
}

/** Lets a program produce 100 messages and end by itself, and resolves to the source's stats as it left them. */
async function produceAndLeave(t, dataDir) {
  const { exited } = startProgram(t, fixture('leave'), [dataDir, '100'], { timeout: 20_000 });
  assert.deepEqual(await exited, { code: 0, signal: null, stdout: '', stderr: '' });
  // The pool takes far longer to start than these calls take.
  const { broker } = await openBroker(t, { dataDir, threads: 1 });
  const stats = await (await broker.station({ name: 'source' })).stats();
  await broker.close();
  return stats;
}

test('guarantee 13: a sink with work keeps the process alive until it is done', async (t) => {
  const dataDir = await prepare(t, {}, 0);
  // The last confirmation races with the news that the sink has work, so one run proves little.
  for (const round of numbers(3, 1)) {
    const [{ lag, processed }] = (await produceAndLeave(t, dataDir)).sinks;
    assert.deepEqual({ lag, processed }, { lag: 0, processed: 100 * round });
  }
});

test('guarantee 13: a sink that waits for a full destination does not keep the process alive', async (t) => {
  const { sinks, deadLetters } = await produceAndLeave(t, await prepare(t, { maxBacklog: 10 }, 100));
  assert.ok(sinks[0].lag >= 190);
  assert.equal(deadLetters, 0);
});

test('a sink whose destination cannot be opened keeps its messages, but not the process alive', async (t) => {
  const dataDir = await prepare(t, { maxBacklog: 10 }, 100);
  writeFileSync(join(dataDir, 'stations', 'copy', 'station'), 'damaged');
  const { sinks, deadLetters } = await produceAndLeave(t, dataDir);
  assert.ok(sinks[0].lag >= 190);
  assert.equal(deadLetters, 0);
});
