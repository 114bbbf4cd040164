import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { build } from 'esbuild';
import { defer } from '../support/broker.js';
import { copyWorkingTree, DOUBLED_ON_THE_POOL, installApp, ROOT, roundTrip, run } from './project.js';

describe('the package from npm pack', () => {
  const directory = mkdtempSync(join(tmpdir(), 'ringstation-'));
  let app;

  before(async () => {
    const source = await copyWorkingTree(directory);
    symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'), 'junction');
    await run(source, 'npm', 'pack');
    const tarball = readdirSync(source).find((name) => name.endsWith('.tgz'));
    app = await installApp(directory, join(source, tarball));
  });
  after(() => rmSync(directory, { recursive: true, force: true }));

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

  for (const extension of ['mts', 'cts']) {
    test(`gives its types to a strict .${extension} file`, async (t) => {
      lend(t, '@types');
      cpSync(join(app, 'typed.ts'), join(app, `typed.${extension}`));
      const options = '--noEmit --strict --skipLibCheck false --module nodenext --target es2022 --types node';
      const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
      await run(app, process.execPath, tsc, ...options.split(' '), `typed.${extension}`);
    });
  }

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
