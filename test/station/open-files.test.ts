import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { test } from 'node:test';
import { openStation, range, readValues, storedAt } from './helpers.js';

const OPEN_FILES = '/dev/fd';
const options = { skip: !existsSync(OPEN_FILES) };

function assertFewOpenFiles(limit) {
  const { length } = readdirSync(OPEN_FILES);
  assert.ok(length < limit, `${length} files are open`);
}

test('1,000 stations share a bounded number of open files', options, async (t) => {
  const { broker, restart } = await openStation(t);
  const send = (target) =>
    Promise.all(
      range(1, 1000).map((message) =>
        target.produce({ stationName: `s${message}`, message, ackWaitSec: Infinity }),
      ),
    );
  assert.deepEqual(
    await send(broker),
    range(1, 1000).map(() => storedAt(1)),
  );
  assertFewOpenFiles(500);
  const after = await restart();
  assert.deepEqual(
    await send(after.broker),
    range(1, 1000).map(() => storedAt(2)),
  );
  assert.deepEqual(await readValues(await after.broker.station({ name: 's777' })), [777, 777]);
  assert.equal((await after.broker.stats()).stations.length, 1001);
  assertFewOpenFiles(500);
});

test('1,000 segments roll and expire, and leave no file open or behind', options, async (t) => {
  const { dataDir, station, producer, restart } = await openStation(t, {
    retentionType: 'messages',
    retentionValue: 3,
    compression: false,
  });
  for (const message of range(1, 1000)) {
    await producer.produce({ message });
    await station.compact();
  }
  assertFewOpenFiles(100);
  assert.ok(readdirSync(dataDir, { recursive: true }).length < 30);
  assert.deepEqual(await readValues((await restart()).station), [998, 999, 1000]);
});
