import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFewOpenFiles, NEEDS_DEV_FD, openStation, range, readValues, storedAt } from './helpers.js';

test(
  'fault: 1,000 segments rolled and expired; 1,000 stations: the stations share a bounded number of open files',
  NEEDS_DEV_FD,
  async (t) => {
    const { broker, restart } = await openStation(t);
    const send = (message) => broker.produce({ stationName: `s${message}`, message, ackWaitSec: Infinity });
    const numbers = range(1, 1000);
    assert.deepEqual(
      await Promise.all(numbers.map(send)),
      numbers.map(() => storedAt(1)),
    );
    assert.deepEqual(await send(1), storedAt(2));
    assertFewOpenFiles(500);

    const after = await restart();
    assert.deepEqual(await readValues(await after.broker.station({ name: 's1' })), [1, 1]);
    const { stations } = await after.broker.stats();
    assert.equal(stations.filter(({ messages }) => messages > 0).length, 1000);
    assertFewOpenFiles(500);
  },
);
