import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join, normalize } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { snapshotOf } from '../log/stored.js';
import { defer, tempDir } from '../helpers/broker.js';
import { copyWorkingTree, DOUBLED_ON_THE_POOL, installApp, ROOT, roundTrip, run } from './project.js';

const GIT_SETTINGS = ['user.name=Test', 'user.email=test@example.com', 'commit.gpgsign=false'];

describe('the package, installed from a git URL', () => {
  const directory = tempDir({ after });
  let repository;
  let app;

  before(async () => {
    repository = await copyWorkingTree(directory);
    await run(repository, 'git', 'add', '.');
    await run(
      repository,
      'git',
      ...GIT_SETTINGS.flatMap((setting) => ['-c', setting]),
      'commit',
      '-qm',
      'Copy',
    );
    app = await installApp(directory, `git+${pathToFileURL(repository).href}`);
  });

  /** Gives the app one of the checkout's development tools until the test ends. */
  function lend(t, name) {
    const link = join(app, 'node_modules', name);
    symlinkSync(join(ROOT, 'node_modules', name), link, 'junction');
    defer(t, () => rmSync(link));
  }

  async function bundle(format, external) {
    const outfile = join(mkdtempSync(join(app, 'bundle-')), format === 'esm' ? 'app.mjs' : 'app.cjs');
    const entryPoints = [join(app, 'import.mjs')];
    await build({
      entryPoints,
      outfile,
      format,
      external,
      bundle: true,
      platform: 'node',
      logLevel: 'silent',
    });
    return outfile;
  }

  test('holds no sources, tests or examples, and does not bring tsx', () => {
    for (const path of ['engine', 'test', 'examples', 'bench', '../tsx'])
      assert.ok(!existsSync(join(app, 'node_modules/ringstation', path)), path);
  });

  test('has the same files as the tarball from npm pack', async () => {
    symlinkSync(join(ROOT, 'node_modules'), join(repository, 'node_modules'), 'junction');
    const [{ files }] = JSON.parse(
      await run(repository, 'npm', 'pack', '--json', '--foreground-scripts=false'),
    );
    const installed = snapshotOf(join(app, 'node_modules/ringstation'));
    assert.deepEqual(new Set(files.map(({ path }) => normalize(path))), new Set(installed.keys()));
  });

  test('serves HTTP, with errors of the class that the main entry exports', async () => {
    assert.deepEqual(JSON.parse(await run(app, process.execPath, 'serve.mjs')), {
      health: 200,
      isOwnError: true,
    });
  });

  test('brings the command ringstation', async () => {
    const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
    assert.equal(await run(app, join(app, 'node_modules/.bin/ringstation'), '--version'), `${version}\n`);
  });

  test('runs a pool handler from an ESM import', async () => {
    assert.deepEqual(await roundTrip(app, 'import.mjs'), DOUBLED_ON_THE_POOL);
  });

  test('runs a pool handler from a CommonJS require', async () => {
    assert.deepEqual(await roundTrip(app, 'require.cjs'), DOUBLED_ON_THE_POOL);
  });

  test('guarantee 13: importing it starts nothing and writes nothing', async () => {
    const files = readdirSync(app);
    assert.deepEqual(JSON.parse(await run(app, process.execPath, 'import-only.mjs')), []);
    assert.deepEqual(readdirSync(app), files);
  });

  test('asks for tsx when a handler is TypeScript', async () => {
    const { code, message } = await roundTrip(app, 'import.mjs', 'double.ts');
    assert.equal(code, 'HANDLER_LOAD_FAILED');
    assert.match(message, /double\.ts.*needs the package tsx/);
  });

  test('runs a TypeScript handler once tsx is there', async (t) => {
    lend(t, 'tsx');
    assert.deepEqual(await roundTrip(app, 'import.mjs', 'double.ts'), DOUBLED_ON_THE_POOL);
  });

  test('gives its types to strict .mts and .cts files', async (t) => {
    lend(t, '@types');
    const files = ['typed.mts', 'typed.cts'];
    for (const file of files) cpSync(join(app, 'typed.ts'), join(app, file));
    const options = '--noEmit --strict --skipLibCheck false --module nodenext --target es2022 --types node';
    const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
    assert.equal(await run(app, process.execPath, tsc, ...options.split(' '), ...files), '');
  });

  for (const format of ['esm', 'cjs']) {
    test(`fault: The app is bundled with esbuild: the package works beside a bundle in ${format} format`, async () => {
      assert.deepEqual(await roundTrip(app, await bundle(format, ['ringstation'])), DOUBLED_ON_THE_POOL);
    });

    test(`fault: The app is bundled with esbuild: the package names the fix when it is inside a bundle in ${format} format`, async () => {
      const { code, message } = await roundTrip(app, await bundle(format, []));
      assert.equal(code, 'THREAD_FILE_MISSING');
      assert.match(message, /--external:ringstation/);
    });
  }
});
