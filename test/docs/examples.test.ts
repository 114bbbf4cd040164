import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { tempDir } from '../support/broker.js';
import { startProgram } from '../support/program.js';

const root = join(import.meta.dirname, '../..');

// A block whose first line names a file is that file, and the first such block of a page is the program.
// A comment after a console.log gives what it prints.
for (const page of ['README.md', 'docs/pipelines.md', 'docs/migrating.md', 'docs/durability.md']) {
  test(`the program in ${page} prints what its comments say`, async (t) => {
    const text = readFileSync(join(root, page), 'utf8');
    const files = [...text.matchAll(/```js\n\/\/ (\w+\.mjs)\n(.*?)```/gs)];
    const directory = tempDir(t);
    mkdirSync(join(directory, 'node_modules'));
    symlinkSync(root, join(directory, 'node_modules/ringstation'));
    for (const [, name, source] of files) writeFileSync(join(directory, name), source);

    const program = startProgram(t, pathToFileURL(join(directory, files[0][1])), [], { cwd: directory });
    const { code, stdout, stderr } = await program.exited;
    const expected = Array.from(text.matchAll(/console\.log\(.*\); \/\/ (.*)/g), ([, line]) => `${line}\n`);
    assert.notEqual(expected.length, 0);
    assert.deepEqual({ code, stdout, stderr }, { code: 0, stdout: expected.join(''), stderr: '' });
    if (page === 'README.md') runCommands(text, directory);
  });
}

/** The README's commands go on from its program. The package tests run its `npm install`, and the examples' `npm start`. */
function runCommands(text, directory) {
  const { bin, scripts } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  for (const [, script] of text.matchAll(/^npm (?:run )?(?!install)(\w+)/gm))
    assert.ok(scripts[script], script);
  const commands = text
    .match(/^.*npx ringstation.*$/gm)
    .join(' && ')
    .replaceAll('npx ringstation', `node "${join(root, bin.ringstation)}"`);
  assert.match(
    execSync(commands, { cwd: directory, encoding: 'utf8', stdio: 'pipe' }),
    /^\{"id":1\}\n\{"id":2\}$/m,
  );
}
