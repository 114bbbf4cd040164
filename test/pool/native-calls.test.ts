import assert from 'node:assert/strict';
import { test } from 'node:test';
import { printed, startApp, writeApp } from './app.js';

/** The first message's call returns only when the app lets it, or has gone. */
const FILES = {
  'handler.js': `
    import { execFileSync } from 'node:child_process';
    import { appendFileSync, existsSync } from 'node:fs';
    export const setup = () => appendFileSync('setups', '.');
    export default () => {
      if (!existsSync('blocked')) execFileSync(process.execPath, ['block.cjs', String(process.pid)]);
    };`,
  'block.cjs': `
    const { existsSync, writeFileSync } = require('node:fs');
    writeFileSync('blocked', '');
    setInterval(() => (existsSync('released') ? process.exit() : process.kill(Number(process.argv[2]), 0)), 10);`,
};

const whileBlocked = (options, steps) => `
  const { existsSync, readFileSync, writeFileSync } = await import('node:fs');
  await consume('jobs', './handler.js', ${JSON.stringify(options)});
  await produce('jobs');
  await until(() => existsSync('blocked'));
  ${steps}
  writeFileSync('released', '');`;

test('close returns while a pool handler is still in a native call', async (t) => {
  const body = whileBlocked({}, `await broker.close({ timeoutMs: 500 }); console.log('closed');`);
  assert.deepEqual(await startApp(t, writeApp(t, body, FILES)).finish(), printed('closed\n'));
});

for (const [what, handler] of Object.entries({
  'a teardown hangs': `export default () => mark(); export const teardown = () => new Promise(() => {});`,
  'a teardown spins': `export default () => mark(); export function teardown() { for (;;); }`,
  'a handler spins': `export default () => { mark(); for (;;); };`,
})) {
  test(`close returns, and the process ends, although ${what}`, async (t) => {
    const files = {
      'handler.js': `
        import { writeFileSync } from 'node:fs';
        const mark = () => writeFileSync('blocked', '');
        ${handler}`,
    };
    const body = whileBlocked({}, `await broker.close({ timeoutMs: 500 }); console.log('closed');`);
    assert.deepEqual(await startApp(t, writeApp(t, body, files)).finish(), printed('closed\n'));
  });
}

test('a thread that is stuck in a native call is replaced before the call returns', async (t) => {
  const steps = `
    await until(() => readFileSync('setups', 'utf8') === '..');
    await produce('jobs');
    await broker.idle();
    await broker.close({ timeoutMs: 500 });
    console.log('closed');`;
  const app = writeApp(t, whileBlocked({ maxAckTimeMs: 200 }, steps), FILES);
  assert.deepEqual(await startApp(t, app).finish(), printed('closed\n'));
});
