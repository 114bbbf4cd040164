import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFewOpenFiles, NEEDS_DEV_FD, openStation, range, readValues, storedAt } from './helpers.js';

test('1,000 stations share a bounded number of open files', NEEDS_DEV_FD, async (t) => {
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
