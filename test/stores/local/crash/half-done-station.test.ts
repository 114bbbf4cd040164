import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { openBroker } from '../../../helpers/broker.js';

test('fault: Crash while rolling, compressing, expiring or destroying: a crash while a station is created or destroyed leaves no trace of it', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  for (const stationName of ['destroyed', 'kept']) await broker.produce({ stationName, message: 'x' });
  await broker.close();
  const stations = join(dataDir, 'stations');
  renameSync(join(stations, 'destroyed'), join(stations, '.destroyed-0123456789ab'));
  mkdirSync(join(stations, 'created'));
  writeFileSync(join(stations, 'created/station.tmp'), 'RINGS');

  const reopened = await openBroker(t, { dataDir });
  assert.deepEqual(readdirSync(stations), ['kept']);
  assert.equal((await reopened.broker.produce({ stationName: 'destroyed', message: 'x' })).sequence, 1);
  assert.deepEqual(reopened.warnings, []);
});
