import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { tempDir } from '../support/broker.js';
import { copyWorkingTree, DOUBLED_ON_THE_POOL, installApp, roundTrip, run } from './project.js';

test('an install from a git URL builds the package, and it runs', async (t) => {
  const directory = tempDir(t);
  const repository = await copyWorkingTree(directory);
  const settings = ['user.name=Test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  await run(repository, 'git', 'add', '.');
  await run(repository, 'git', ...settings.flatMap((setting) => ['-c', setting]), 'commit', '-qm', 'Copy');

  const app = await installApp(directory, `git+${pathToFileURL(repository).href}`);
  assert.deepEqual(await roundTrip(app, 'import.mjs'), DOUBLED_ON_THE_POOL);
});
