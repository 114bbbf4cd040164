import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker, tempDir } from '../helpers/broker.js';
import { until } from '../helpers/until.js';
import { openFaultyBroker } from './faulty-broker.js';
import { FaultyDisk } from './faulty-disk.js';
import { entriesIn, entryOf, flipBit } from './stored.js';
import { openLog } from './test-log.js';

const LARGE = 'x'.repeat(20_000);
const DISK_FULL = { code: 'DISK_FULL', mayBeStored: false };

test('fault: Short write: it is continued', async (t) => {
  const { disk, produce, close, dataDir } = await openFaultyBroker(t);
  disk.maxWriteBytes = 37;
  await produce('small');
  await produce(LARGE);
  await close();

  const { broker, warnings } = await openBroker(t, { dataDir });
  assert.deepEqual(await entriesIn(broker, 'events'), [
    [1, 'small'],
    [2, LARGE],
  ]);
  assert.deepEqual(warnings, []);
});

for (const durability of ['fsync', 'write']) {
  test(`fault: Disk full: produce rejects, consumers go on, and writes resume with room (${durability})`, async (t) => {
    const defaults = { station: { durability } };
    const { broker, disk, produce, close, dataDir } = await openFaultyBroker(t, { defaults });
    await produce('before');
    disk.roomBytes = 1000;
    await assert.rejects(produce(LARGE, { msgId: 'retried' }), DISK_FULL);

    disk.roomBytes = 0;
    const consumer = await broker.consumer({ stationName: 'events', consumerName: 'audit' });
    const [message] = await consumer.fetch();
    assert.deepEqual(entryOf(message), [1, 'before']);
    message.ack();
    await consumer.idle();

    disk.roomBytes = Infinity;
    assert.deepEqual(await produce('after', { msgId: 'retried' }), {
      partition: 1,
      sequence: 2,
      duplicate: false,
    });
    await close();

    const reopened = await openBroker(t, { dataDir, defaults });
    const fetched = await reopened.broker.fetchMessages({ stationName: 'events', consumerName: 'audit' });
    assert.deepEqual(fetched.map(entryOf), [[2, 'after']]);
    assert.deepEqual(reopened.warnings, []);
  });
}

test('a batch that the disk has room for only in part says that it may be stored', async (t) => {
  const { broker, disk } = await openFaultyBroker(t);
  const producer = await broker.producer({ stationName: 'events' });
  disk.roomBytes = 400_000;
  const batch = Array.from({ length: 40 }, () => ({ message: LARGE }));
  await assert.rejects(producer.produceBatch(batch), { code: 'DISK_FULL', mayBeStored: true });
  disk.roomBytes = Infinity;
});

test('fault: Disk full: a dead letter that finds no room is stored once there is some', async (t) => {
  const { broker, disk, produce, warnings } = await openFaultyBroker(t);
  await produce('poison');
  const consumer = await broker.consumer({ stationName: 'events', consumerName: 'audit' });
  disk.roomBytes = 0;
  await consumer.consume((message) => message.deadLetter('bad'));
  await until(() => warnings.some((warning) => warning.includes('disk is full')));

  disk.roomBytes = Infinity;
  await consumer.idle();
  const letters = await (await broker.station({ name: 'events' })).deadLetters();
  assert.deepEqual(
    letters.map(({ id, data }) => [id, data.toString()]),
    [[1, 'poison']],
  );
});

test('a segment that finds no room leaves the old one in use', (t) => {
  const [directory, disk] = [tempDir(t), new FaultyDisk()];
  const { log, confirm } = openLog(t, directory, disk);
  confirm('first');
  disk.roomBytes = 50;
  assert.throws(() => log.seal(), { code: 'ENOSPC' });
  disk.roomBytes = Infinity;
  assert.equal(confirm('second'), 2);
  assert.deepEqual(openLog(t, directory).texts(), ['first', 'second']);
});

test('a torn log opens on a full disk', (t) => {
  const [directory, disk] = [tempDir(t), new FaultyDisk()];
  const { log, confirm, append } = openLog(t, directory);
  confirm('first');
  append('second');
  flipBit(log.file.path, 'second');
  disk.roomBytes = 0;
  const { texts, warnings } = openLog(t, directory, disk);
  assert.deepEqual(texts(), ['first']);
  assert.equal(warnings.length, 1);
});
