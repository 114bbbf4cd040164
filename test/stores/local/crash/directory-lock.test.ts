import assert from 'node:assert/strict';
import { test } from 'node:test';
import { entriesIn, snapshotOf } from '../../../log/stored.js';
import { openBroker, tempDir } from '../../../helpers/broker.js';
import { startProgram } from '../../../helpers/program.js';
import { until } from '../../../helpers/until.js';
import { startHolder } from './holder.js';

test('fault: A second process opens the directory: it is refused, changes nothing, and opens at once after the owner is killed', async (t) => {
  const dataDir = tempDir(t);
  const kill = await startHolder(t, dataDir);
  const before = snapshotOf(dataDir);
  await assert.rejects(openBroker(t, { dataDir }), {
    code: 'DIRECTORY_LOCKED',
    message: new RegExp(dataDir),
  });
  assert.deepEqual(snapshotOf(dataDir), before);

  await kill();
  const { broker, warnings } = await openBroker(t, { dataDir });
  assert.deepEqual(await entriesIn(broker, 'events'), [
    [1, 'one'],
    [2, 'two'],
    [3, 'three'],
  ]);
  assert.deepEqual(warnings, []);
});

test('a refused broker in the same process does not take the lock away from the owner', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  await assert.rejects(openBroker(t, { dataDir }), { code: 'DIRECTORY_LOCKED' });

  const other = startProgram(t, new URL('./fixtures/holder.js', import.meta.url), [dataDir]);
  await until(() => other.stdout || other.stderr.includes('code:'));
  assert.match(other.stderr, /DIRECTORY_LOCKED/);

  await broker.close();
  await openBroker(t, { dataDir });
});
