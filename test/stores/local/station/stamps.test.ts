import assert from 'node:assert/strict';
import { cpSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { verify } from 'ringstation';
import { openBroker, tempDir } from '../../../helpers/broker.js';
import { batchOf, range, readValues } from './helpers.js';

const stationName = 'source';
const COPIERS = {
  'a sink': (broker) => broker.attachSink({ stationName, name: 'copy', toStation: 'copies' }),
  'a dlsStation': async (broker) => {
    await broker.station({ name: stationName, dlsStation: 'copies' });
    const consumer = await broker.consumer({ stationName, consumerName: 'workers' });
    await consumer.consume((message) => message.deadLetter('always'));
  },
};

for (const [copier, attach] of Object.entries(COPIERS)) {
  test(`${copier} skips nothing in a copied directory whose destination is ahead of its source`, async (t) => {
    const [dataDir, copy] = [tempDir(t), tempDir(t)];
    const run = async (directory, values) => {
      const { broker, warnings } = await openBroker(t, { dataDir: directory, threads: 1 });
      await attach(broker);
      if (values) await (await broker.producer({ stationName })).produceBatch(batchOf(values));
      await broker.idle();
      const copies = await readValues(await broker.findStation('copies'));
      await broker.close();
      return { copies, noticed: warnings.some(({ message }) => /source lacks/.test(message)) };
    };
    await run(dataDir, range(1, 50));
    cpSync(dataDir, copy, { recursive: true });
    await run(dataDir, range(51, 100));
    assert.deepEqual((await verify(dataDir)).notes, []);
    rmSync(join(copy, 'stations/copies'), { recursive: true });
    cpSync(join(dataDir, 'stations/copies'), join(copy, 'stations/copies'), { recursive: true });

    const { ok, notes } = await verify(copy);
    assert.deepEqual(await run(copy, range(101, 150)), { copies: range(1, 150), noticed: true });
    assert.equal(ok, true);
    assert.match(notes.join('\n'), /^.*copies.1 has copies of messages that .*source.* lacks.*$/);
    assert.deepEqual((await verify(copy)).notes, []);
  });
}

test('a segment does not grow with the sinks that once copied into its log', async (t) => {
  const { broker, dataDir } = await openBroker(t, { threads: 1 });
  const directory = join(dataDir, 'stations/copies/1');
  const emptySegmentBytesAfter = async (sinkCount) => {
    for (const number of range(1, sinkCount)) {
      await broker.attachSink({ stationName, name: `sink-${number}`, toStation: 'copies' });
    }
    await broker.produce({ stationName, message: 1 });
    await broker.idle();
    for (const number of range(1, sinkCount))
      await broker.detachSink({ stationName, name: `sink-${number}` });
    await (await broker.findStation('copies')).compact();
    const last = readdirSync(directory)
      .filter((name) => name.endsWith('.seg'))
      .toSorted()
      .at(-1);
    return statSync(join(directory, last)).size;
  };
  const sizeBytes = await emptySegmentBytesAfter(1);
  assert.equal(await emptySegmentBytesAfter(20), sizeBytes);
});
