import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker } from '../helpers/broker.js';
import { openFaultyBroker } from './faulty-broker.js';
import { entriesIn } from './stored.js';

for (const [size, doubtful] of [
  ['small', 'doubtful'],
  ['large', 'x'.repeat(300_000)],
]) {
  test(`fault: fsync fails: after a ${size} message, its station refuses writes until it is reopened`, async (t) => {
    const { broker, disk, produce, close, dataDir } = await openFaultyBroker(t);
    await produce('confirmed');
    disk.failingSyncs = /events.*\.seg$/;
    await assert.rejects(produce(doubtful), { code: 'STORAGE_FAILED', mayBeStored: true });

    disk.failingSyncs = undefined;
    disk.syncs = [];
    await assert.rejects(produce('refused'), { code: 'STORAGE_FAILED', mayBeStored: false });
    assert.deepEqual(await entriesIn(broker, 'events'), [[1, 'confirmed']]);
    assert.equal((await produce('elsewhere', { stationName: 'other' })).sequence, 1);
    await close();
    assert.deepEqual(
      disk.syncs.filter((path) => path.includes('/events/')),
      [],
    );

    const reopened = await openBroker(t, { dataDir });
    const { sequence } = await reopened.broker.produce({ stationName: 'events', message: 'resumed' });
    const certain = (await entriesIn(reopened.broker, 'events')).filter(([, text]) => text !== doubtful);
    assert.deepEqual(certain, [
      [1, 'confirmed'],
      [sequence, 'resumed'],
    ]);
  });
}

test('a duplicate shares the failure of its original', async (t) => {
  const { disk, produce } = await openFaultyBroker(t);
  await produce('confirmed');
  disk.failingSyncs = /\.seg$/;
  const send = () => assert.rejects(produce('doubtful', { msgId: 'same' }), { code: 'STORAGE_FAILED' });
  await Promise.all([send(), send()]);
  await send();
});

test('a failed sync of queued messages rejects the next flush', async (t) => {
  const { broker, disk } = await openFaultyBroker(t);
  const producer = await broker.producer({ stationName: 'events' });
  disk.failingSyncs = /\.seg$/;
  await producer.produce({ message: 'doubtful', asyncProduce: true });
  await assert.rejects(producer.flush(), { code: 'STORAGE_FAILED', mayBeStored: true });
});

test('a sync that fails while a segment is sealed stops writes too', async (t) => {
  const { broker, disk, produce } = await openFaultyBroker(t);
  await produce('confirmed');
  disk.failingSyncs = /\.seg$/;
  await assert.rejects((await broker.station({ name: 'events' })).compact(), { code: 'STORAGE_FAILED' });
  disk.failingSyncs = undefined;
  await assert.rejects(produce('refused'), { code: 'STORAGE_FAILED' });
});
