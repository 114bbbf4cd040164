import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bytesUsedBy } from './disk/capacity.ts';
import { newMachine, runWithBroker } from './machine.ts';
import { drain, join, MINUTE_MS, send, stationName, stationOf } from './scenes.ts';

const CAPACITY_BYTES = 2 * 1024 * 1024;
const PARTITIONS = 8;

const smallMachine = () => ({ ...newMachine(), capacityBytes: CAPACITY_BYTES });

/** Leaves no partition with room for the smallest message. Resolves to how many were stored. */
async function fill(life, options) {
  await stationOf(life, { partitionsNumber: PARTITIONS, compression: false, ...options });
  const producer = await life.broker.producer({ stationName });
  let count = 0;
  for (const sizeBytes of [20_000, 1000, 1]) {
    const open = new Set(Array.from({ length: PARTITIONS }, (_, index) => index + 1));
    while (open.size > 0) {
      for (const producerPartitionNumber of open) {
        await producer.produce({ message: 'x'.repeat(sizeBytes), producerPartitionNumber }).then(
          () => count++,
          ({ code }) => (assert.equal(code, 'DISK_FULL'), open.delete(producerPartitionNumber)),
        );
      }
    }
  }
  return count;
}

async function assertRoomIsBack(machine, life) {
  await life.sleep(MINUTE_MS);
  const usedBytes = bytesUsedBy(machine.root);
  assert.ok(usedBytes < CAPACITY_BYTES / 2, `${usedBytes} bytes are still used`);
  await send(life, 'x'.repeat(100_000));
  assert.equal((await (await stationOf(life)).stats()).error, undefined);
}

const WAYS_OUT = {
  'a purge': [{}, async (life) => (await stationOf(life)).purge()],
  acks: [{ retentionType: 'ack_based' }, drain],
  'a shorter retention': [
    {},
    async (life) => (await stationOf(life)).update({ retentionType: 'message_age_sec', retentionValue: 1 }),
  ],
  'destroying the station': [{}, ({ broker }) => broker.destroyStation(stationName)],
};

for (const [way, [options, makeRoom]] of Object.entries(WAYS_OUT)) {
  test(`a disk that 8 partitions have filled gets its room back by ${way}, time after time`, async () => {
    const machine = smallMachine();
    await runWithBroker(machine, async (life) => {
      for (let round = 0; round < 2; round++) {
        if (round > 0) await life.broker.destroyStation(stationName);
        await fill(life, options);
        assert.match((await (await stationOf(life)).stats()).error, /full/);
        await makeRoom(life);
        await assertRoomIsBack(machine, life);
      }
    });
  });

  test(`a disk that is full at opening gets its room back by ${way}`, async () => {
    const machine = smallMachine();
    await runWithBroker(machine, (life) => fill(life, options));
    await runWithBroker(machine, async (life) => {
      await makeRoom(life);
      await assertRoomIsBack(machine, life);
    });
  });
}

test('on a full disk, close() saves every ack, however many saves came before', async () => {
  const machine = smallMachine();
  const groups = Array.from({ length: 12 }, (_, index) => `group-${index}`);
  const count = await runWithBroker(machine, async (life) => {
    const stored = await fill(life, {});
    // One message a save uses up the room that the journal keeps ahead.
    const consumers = await Promise.all(groups.map((consumerName) => join(life, { consumerName })));
    for (const consumer of consumers) await consumer.consume(() => life.sleep(60));
    await Promise.all(consumers.map((consumer) => consumer.idle()));
    return stored;
  });
  const stats = await runWithBroker(machine, async (life) => (await stationOf(life)).stats());
  assert.equal(stats.messages, count);
  assert.deepEqual(
    stats.groups.map(({ lag }) => lag),
    groups.map(() => 0),
  );
});
