import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { tempDir } from '../helpers/broker.js';
import { ROOT } from '../helpers/docs.js';

const FOLDERS = ['engine', 'workers', 'schemas', 'scripts'];
const SOURCES = [...FOLDERS.map((folder) => `${folder}/a.ts`), 'tsconfig.json', 'scripts/set-up.js'];
const OUTPUTS = ['dist/engine/index.js', 'dist/dashboard.json'];

/** A clone whose build is up to date, and whose `npm` only prints its arguments. */
function builtClone(t) {
  const clone = tempDir(t);
  const write = (path, text = '') => {
    mkdirSync(dirname(join(clone, path)), { recursive: true });
    writeFileSync(join(clone, path), text, { mode: 0o755 });
  };
  write('package.json', '{"type":"module"}');
  write('bin/npm', '#!/bin/sh\necho "$@"');
  for (const path of [...SOURCES, ...OUTPUTS]) write(path);
  cpSync(join(ROOT, 'scripts/set-up.js'), join(clone, 'scripts/set-up.js'));
  for (const path of [...SOURCES, ...FOLDERS]) utimesSync(join(clone, path), 1, 1);
  for (const path of OUTPUTS) utimesSync(join(clone, path), 2, 2);
  return clone;
}

const npmCallsOfSetUp = (cwd) =>
  spawnSync(process.execPath, ['scripts/set-up.js'], {
    cwd,
    env: { PATH: join(cwd, 'bin') },
    encoding: 'utf8',
  }).stderr;

test('a build that is up to date is kept', (t) => assert.equal(npmCallsOfSetUp(builtClone(t)), ''));

for (const [change, path, make] of [
  ['the last build stopped halfway', 'dist/dashboard.json', rmSync],
  ['a source file is removed', 'workers/a.ts', rmSync],
  ['the compiler’s settings change', 'tsconfig.json', (path) => writeFileSync(path, '{}')],
]) {
  test(`the package is built again when ${String(change)}`, (t) => {
    const clone = builtClone(t);
    make(join(clone, path));
    assert.equal(npmCallsOfSetUp(clone), 'run --silent build\n');
  });
}
