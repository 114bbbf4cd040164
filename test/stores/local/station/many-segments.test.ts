import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { assertFewOpenFiles, NEEDS_DEV_FD, openStation, range, readValues } from './helpers.js';

test(
  'fault: 1,000 segments rolled and expired; 1,000 stations: the segments leave no file open or behind',
  NEEDS_DEV_FD,
  async (t) => {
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
  },
);
