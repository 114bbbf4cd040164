import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { slowSyncEnvironment } from '../../bench/harness/slow-sync.js';
import { tempDir } from '../helpers/broker.js';

const SYNC_MS = 50;
const skip =
  (process.platform !== 'linux' || spawnSync('cc', ['--version']).status !== 0) && 'Needs Linux and cc.';

test('--sync-ms slows each way in which Node can sync', { skip }, (t) => {
  const cwd = tempDir(t);
  const env = { ...process.env, ...slowSyncEnvironment(SYNC_MS, cwd) };
  const program = `
    const file = await fs.promises.open('file', fs.constants.O_CREAT | fs.constants.O_WRONLY | fs.constants.O_DSYNC);
    const parts = [Buffer.from('a'), Buffer.from('b')];
    for (const sync of [
      () => file.sync(),
      () => file.datasync(),
      () => fs.fdatasyncSync(file.fd),
      () => file.write('a'),
      () => file.write('a', 0),
      () => file.writev(parts),
      () => file.writev(parts, 0),
    ]) {
      const startMs = performance.now();
      await sync();
      if (performance.now() - startMs < ${SYNC_MS}) console.log(String(sync));
    }`;

  const unslowed = execFileSync(process.execPath, ['--input-type=module', '-e', program], { cwd, env });

  assert.equal(String(unslowed), '');
});

test('--sync-ms refuses to run where its library would not be loaded', { skip }, (t) => {
  const dir = join(tempDir(t), 'two words');
  mkdirSync(dir);
  assert.throws(() => slowSyncEnvironment(SYNC_MS, dir), /cannot slow this Node's syncs/);
});
