import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker, tempDir } from '../../../helpers/broker.js';
import { bytesIn } from '../../../helpers/contents.js';
import {
  assertRefused,
  batchOf,
  drain,
  KIB,
  MIB,
  openStation,
  padded,
  range,
  readValues,
  sequencesOf,
  valuesOf,
} from './helpers.js';

const ARCHIVED = { archived: true };

async function openTiered(t, options = {}) {
  const archiveDir = tempDir(t);
  const tiered = { tieredStorageEnabled: true, retentionType: 'messages', retentionValue: 5, ...options };
  return { archiveDir, ...(await openStation(t, tiered, { archiveDir })) };
}

/** Stores 1 to 30 in three segments. */
async function fill({ station, producer }) {
  for (const first of [1, 11, 21]) {
    await producer.produceBatch(batchOf(range(first, first + 9)));
    await station.compact();
  }
}

for (const storageType of ['disk', 'memory']) {
  test(`each message is either live or archived (${storageType})`, async (t) => {
    const opened = await openTiered(t, { storageType });
    const { station, archiveDir } = opened;
    assert.deepEqual(await station.read(ARCHIVED), []);
    await fill(opened);
    assert.ok(bytesIn(archiveDir) > 0);
    assert.deepEqual(await readValues(station, ARCHIVED), range(1, 25));
    assert.deepEqual(sequencesOf(await station.read({ ...ARCHIVED, from: 9, limit: 14 })), range(9, 22));
    assert.deepEqual(valuesOf(await drain(await opened.join())), range(26, 30));
  });
}

test('the archive is read after a restart, and goes on growing', async (t) => {
  const opened = await openTiered(t);
  await fill(opened);
  const { station, producer } = await opened.restart();
  await producer.produceBatch(batchOf(range(31, 40)));
  await station.compact();
  assert.deepEqual(await readValues(station, ARCHIVED), range(1, 35));
});

test('each partition has its own archive', async (t) => {
  const { station, producer } = await openTiered(t, { partitionsNumber: 2 });
  await producer.produceBatch(batchOf(range(1, 10), { producerPartitionNumber: 2 }));
  assert.deepEqual(await readValues(station, { ...ARCHIVED, partition: 1 }), []);
  assert.deepEqual(await readValues(station, { ...ARCHIVED, partition: 2 }), range(1, 5));
});

test('a station that is not tiered archives nothing', async (t) => {
  const opened = await openTiered(t, { tieredStorageEnabled: false });
  await fill(opened);
  assert.deepEqual(await opened.station.read(ARCHIVED), []);
  assert.equal(bytesIn(opened.archiveDir), 0);
});

test('a purge keeps what had expired', async (t) => {
  const opened = await openTiered(t);
  await fill(opened);
  await opened.station.purge();
  assert.deepEqual(await readValues(opened.station, ARCHIVED), range(1, 25));
});

test('purged messages do not turn up in the archive', async (t) => {
  const { station, producer } = await openTiered(t);
  await producer.produce({ message: 1, msgId: 'keeps-the-file' });
  await station.purge();
  assert.deepEqual(await readValues(station, ARCHIVED), []);
});

test('what a full memory station lets go of is archived', async (t) => {
  const options = { storageType: 'memory', maxMemoryBytes: MIB, retentionValue: Infinity };
  const { broker, station, producer, join } = await openTiered(t, options);
  await (await join()).consume(() => {});
  await producer.produceBatch(
    batchOf(
      range(1, 500).map((number) => padded(number, 10 * KIB)),
      { ackWaitSec: Infinity },
    ),
  );
  await broker.idle();
  assert.deepEqual([...(await readValues(station, ARCHIVED)), ...(await readValues(station))], range(1, 500));
});

test('without its archiveDir a tiered station is refused, and loses nothing', async (t) => {
  const opened = await openTiered(t);
  await fill(opened);
  await opened.broker.close();
  const { broker } = await openBroker(t, { dataDir: opened.dataDir });
  await assertRefused(broker.station({ name: 'orders' }), 'INVALID_OPTION', /archiveDir/);
  await broker.close();
  assert.deepEqual(await readValues((await opened.restart()).station, ARCHIVED), range(1, 25));
});
