import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { printed, startApp, writeApp } from './app.js';

const LOAD = `await consume('jobs', './handler.js').catch((error) => console.log(error.message));`;
const printing = (specifier) =>
  `import value from '${specifier}'; console.log(value); export default () => {};`;
const withOptions = (NODE_OPTIONS) => ({ env: { ...process.env, NODE_OPTIONS } });

const CONDITIONAL = {
  'handler.js': printing('#place'),
  'package.json': JSON.stringify({
    type: 'module',
    imports: { '#place': { staging: './staging.js', default: './live.js' } },
  }),
  'staging.js': `export default 'staging';`,
  'live.js': `export default 'live';`,
};
const HOOKED = {
  'handler.js': printing('virtual'),
  'hooks.js': `export const resolve = (name, context, next) =>
    next(name === 'virtual' ? 'data:text/javascript,export default "hooked"' : name, context);`,
  'register.js': `import { register } from 'node:module'; register('./hooks.js', import.meta.url);`,
  'typed.ts': `import './register.js'; export enum Typed {}`,
  'register.cjs': `require('node:module').register('./hooks.js', require('node:url').pathToFileURL(__filename));`,
  'node_modules/hooks/package.json': '{"exports":{"import":"./index.mjs"}}',
  'node_modules/hooks/index.mjs': `import '../../register.js';`,
};

for (const options of ['--conditions=staging', '--conditions staging', '-C other -C staging']) {
  test(`the pool resolves modules by the program's ${options}`, async (t) => {
    const args = [
      '--max-old-space-size=500',
      '--expose-gc',
      '--title',
      'app',
      ...options.split(' '),
      'main.js',
    ];
    assert.deepEqual(await startApp(t, writeApp(t, LOAD, CONDITIONAL), args).finish(), printed('staging\n'));
  });
}

test('a program given by --eval passes on its conditions', async (t) => {
  const args = ['--input-type=module', '-C', 'staging', '--eval', 'await import("./main.js")'];
  assert.deepEqual(await startApp(t, writeApp(t, LOAD, CONDITIONAL), args).finish(), printed('staging\n'));
});

for (const options of [
  '--import ./register.js',
  '--import=hooks',
  '-r ./register.cjs',
  '--no-warnings --experimental_loader ./hooks.js',
  '--import tsx --import ./typed.ts',
]) {
  test(`the pool has the hooks of ${options}, also after a change of directory`, async (t) => {
    const app = writeApp(t, `process.chdir('..'); ${LOAD}`, HOOKED);
    const { code, stdout } = await startApp(t, app, [...options.split(' '), 'main.js']).finish();
    assert.deepEqual({ code, stdout }, { code: 0, stdout: 'hooked\n' });
  });
}

for (const { way, args, options } of [
  { way: 'the tsx command', args: ['node_modules/tsx/dist/cli.mjs', 'main.js'], options: {} },
  { way: 'tsx in NODE_OPTIONS', args: ['main.js'], options: withOptions('--import "tsx"') },
]) {
  test(`under ${way}, a JavaScript module on the pool imports TypeScript`, async (t) => {
    const files = { 'handler.js': printing('./typed'), 'typed.ts': `export default 'typed' as string;` };
    assert.deepEqual(await startApp(t, writeApp(t, LOAD, files), args, options).finish(), printed('typed\n'));
  });
}

test("a preload runs once on a pool thread, and not on the engine's own", async (t) => {
  const app = writeApp(t, `${LOAD} await consume('other', './handler.js');`, {
    'handler.js': 'export default () => {};',
    'note.cjs': `require('node:fs').appendFileSync('runs', require('node:worker_threads').isMainThread + ' ');`,
  });
  assert.deepEqual(await startApp(t, app, ['-r', './note.cjs', 'main.js']).finish(), printed(''));
  assert.equal(readFileSync(join(app, 'runs'), 'utf8'), 'true false ');
});

test('a preload that fails on the pool fails consume by name, and the broker goes on', async (t) => {
  const app = writeApp(t, `${LOAD} await produce('jobs');`, {
    'handler.js': 'export default () => {};',
    'main-only.js': `process.chdir('.');`,
  });
  const { code, stdout } = await startApp(t, app, ['--import', './main-only.js', 'main.js']).finish();
  assert.match(stdout, /--import \.\/main-only\.js failed on a pool thread: process\.chdir/);
  assert.equal(code, 0);
});
