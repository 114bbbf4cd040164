import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { openFaultyBroker } from '../log/faulty-broker.js';
import {
  batchOf,
  drain,
  MONTH_MS,
  openStation,
  range,
  readAll,
  sequencesOf,
} from '../stores/local/station/helpers.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

function liveBytes() {
  // The second collection waits until the buffers that the first found dead are freed.
  collectGarbage();
  collectGarbage();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

for (const [what, { round, delayMs, isConsumed, counted = 'messages' }] of Object.entries({
  'the backlog': { round: 250_000 },
  'the messages that have passed': { round: 250_000, isConsumed: true },
  // More than the 2^19 whose due times the writer keeps at hand.
  'the number of delayed messages': { round: 530_000, delayMs: MONTH_MS, counted: 'delayed' },
})) {
  test(`guarantee 11: memory does not grow with ${what}`, async (t) => {
    // The writer of this broker runs on this thread, so its memory is measured too.
    const { broker } = await openFaultyBroker(t);
    const station = await broker.station({ name: 'events', compression: false });
    const producer = await broker.producer({ stationName: 'events' });
    const consumer = await broker.consumer({ stationName: 'events', consumerName: 'audit' });
    if (isConsumed) await consumer.consume(() => {});

    async function bytesAfterRound() {
      for (let count = 0; count < round; count++)
        await producer.produce({ message: 'x', delayMs, asyncProduce: true });
      await producer.flush();
      if (isConsumed) await consumer.idle();
      return liveBytes();
    }

    const before = await bytesAfterRound();
    const growth = (await bytesAfterRound()) - before;
    assert.ok(growth < 4 * round, `${growth / round} bytes for each message`);
    assert.equal((await station.stats())[counted], 2 * round);
  });
}

test('guarantee 11: sequences pass 2^32 through retries, dead letters, compression and a restart', async (t) => {
  const first = await openStation(t);
  await first.producer.produce({ message: 0 });
  await drain(await first.join());
  await first.broker.close();
  // The tombstone of a gap, as a crash leaves it, stands in for four billion messages.
  writeFileSync(join(first.dataDir, `stations/orders/1/2-${2 ** 32 - 3}.skipped`), '');
  const sequences = range(2 ** 32 - 2, 2 ** 32 + 2);

  const opened = await first.restart();
  const results = await opened.producer.produceBatch(batchOf(range(1, 5)));
  assert.deepEqual(
    results.map(({ sequence }) => sequence),
    sequences,
  );
  const seen = [];
  const consumer = await opened.join('billing', { ordered: 'partition', maxMsgDeliveries: 2 });
  await consumer.consume((message) => {
    seen.push(message);
    if (message.getDataAsJson() === 4) message.nack();
  });
  await consumer.idle();
  assert.deepEqual(sequencesOf(seen), sequences.toSpliced(3, 0, 2 ** 32 + 1));
  await opened.station.compact();

  const { station, producer, join: rejoin } = await opened.restart();
  await producer.produce({ message: 6 });
  assert.deepEqual(sequencesOf(await drain(await rejoin())), [2 ** 32 + 3]);
  assert.deepEqual(sequencesOf(await readAll(station)), [1, ...sequences, 2 ** 32 + 3]);
  assert.equal((await station.deadLetters())[0].sequence, 2 ** 32 + 1);
});

test('guarantee 11: a destroyed producer is not kept in memory until its timeout', async (t) => {
  const round = 1000;
  const { broker } = await openStation(t, { storageType: 'memory' });
  async function bytesAfterRound() {
    for (let count = 0; count < round; count++) {
      const producer = await broker.producer({ stationName: 'orders' });
      await producer.produce({ message: 'x', ackWaitSec: 600 });
      await producer.destroy();
    }
    return liveBytes();
  }

  await bytesAfterRound();
  const before = await bytesAfterRound();
  const growth = (await bytesAfterRound()) - before;
  assert.ok(growth < 2000 * round, `${growth / round} bytes for each producer`);
});
