import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { until } from '../helpers/until.js';
import { printed, startApp, writeApp } from './app.js';

const PADDING = 'é'.repeat(100);
const lines = (count) => Array.from({ length: count }, (_, line) => `${line} ${PADDING}\n`).join('');

/** Its handler prints `count` lines and then runs `ending`. The broker closes once they are written. */
function loggingApp(t, count, ending = 'for (;;);') {
  const body = `
    const { existsSync } = await import('node:fs');
    await consume('jobs', './handler.js', { maxMsgDeliveries: 1 });
    await produce('jobs');
    await until(() => existsSync('logged'));
    await broker.close({ timeoutMs: 0 });`;
  return writeApp(t, body, {
    'handler.js': `
      import { writeFileSync } from 'node:fs';
      const ways = [
        (text) => console.log(text),
        (text) => process.stdout.write(Buffer.from(text + '\\n')),
        (text) => process.stdout.write(Buffer.from(text + '\\n').toString('hex'), 'hex'),
      ];
      export default () => {
        for (let line = 0; line < ${count}; line++) ways[line % 3](line + ' ${PADDING}');
        console.error('one');
        process.stderr.write('two\\n');
        writeFileSync('logged', '');
        ${ending}
      };`,
  });
}

for (const ending of ['for (;;);', 'process.exit(1);']) {
  test(`every line is printed of a handler that goes on to ${ending}`, async (t) => {
    assert.deepEqual(await startApp(t, loggingApp(t, 6, ending)).finish(), printed(lines(6), 'one\ntwo\n'));
  });
}

test("a stuck handler's lines reach a file, with stdout and stderr in order", async (t) => {
  const app = loggingApp(t, 6);
  const file = openSync(join(app, 'log'), 'w');
  const { finish } = startApp(t, app, undefined, { stdio: ['ignore', file, file] });
  closeSync(file);
  assert.equal((await finish()).code, 0);
  assert.equal(readFileSync(join(app, 'log'), 'utf8'), `${lines(6)}one\ntwo\n`);
});

const hasScript = /util-linux/.test(String(spawnSync('script', ['--version']).stdout));
test(
  "a stuck handler's lines reach a terminal",
  { skip: !hasScript && "needs util-linux's script" },
  async (t) => {
    const args = ['-qec', `"${process.execPath}" main.js`, '/dev/null'];
    const { stdout } = await startApp(t, loggingApp(t, 6), args, { command: 'script' }).finish();
    assert.equal(stdout.replaceAll('\r', ''), `${lines(6)}one\ntwo\n`);
  },
);

test('a full pipe holds up no handler, and loses nothing', async (t) => {
  const app = loggingApp(t, 10_000);
  const { finish } = startApp(t, app);
  await until(() => existsSync(join(app, 'logged')));
  const { code, stdout } = await finish();
  assert.equal(code, 0);
  assert.ok(stdout === lines(10_000), `${stdout.split('\n').length - 1} lines`);
});

test('a closed pipe does not end the process', async (t) => {
  const { child, finish } = startApp(t, loggingApp(t, 3000));
  child.stdout.destroy();
  assert.deepEqual(await finish(), printed('', 'one\ntwo\n'));
});

test('a handler that logs without end does not keep the broker from closing', async (t) => {
  const app = loggingApp(t, 1, `for (;;) console.log('again');`);
  const { code, stderr } = await startApp(t, app, undefined, {
    stdio: ['ignore', 'ignore', 'pipe'],
  }).finish();
  assert.deepEqual({ code, stderr }, { code: 0, stderr: 'one\ntwo\n' });
});
