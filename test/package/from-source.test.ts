import assert from 'node:assert/strict';
import { test } from 'node:test';
import { tempDir } from '../support/broker.js';
import { DOUBLED_ON_THE_POOL, run } from './project.js';

for (const handler of ['double.mjs', 'double.ts']) {
  test(`the source runs under tsx, with ${handler} on the pool`, async (t) => {
    const args = ['--import=tsx', 'from-source.mjs', `app/${handler}`, tempDir(t)];
    const stdout = await run(import.meta.dirname, process.execPath, ...args);
    assert.deepEqual(JSON.parse(stdout), DOUBLED_ON_THE_POOL);
  });
}
