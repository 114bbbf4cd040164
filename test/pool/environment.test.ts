import assert from 'node:assert/strict';
import { test } from 'node:test';
import { printed, startApp, writeApp } from './app.js';

test('a module sees process.env as it is at consume, on a running pool and on a replacement thread', async (t) => {
  const body = `
    process.env.GONE = process.env.STAGE = 'early';
    await consume('first', './idle.js');
    delete process.env.GONE;
    process.env.STAGE = 'at consume';
    const consumer = await broker.consumer({ stationName: 'second', consumerName: 'reader' });
    const consuming = consumer.consume({ module: new URL('./handler.js', import.meta.url) });
    process.env.STAGE = 'late';
    await consuming;
    await produce('second');
    await consumer.idle();`;
  const app = writeApp(t, body, {
    'idle.js': 'export default () => {};',
    'handler.js': `
      import { existsSync, writeFileSync } from 'node:fs';
      console.log(process.env.STAGE, process.env.GONE);
      export default () => {
        if (existsSync('died')) return;
        writeFileSync('died', '');
        process.exit(1);
      };`,
  });
  assert.deepEqual(await startApp(t, app).finish(), printed('at consume undefined\n'.repeat(2)));
});

test("what a module writes to process.env stays on its thread, and outlasts another's arrival", async (t) => {
  const body = `
    await consume('first', './writer.js');
    process.env.STAGE = 'new';
    await consume('second', './reader.js');
    await broker.close();
    console.log(process.env.OWN);`;
  const app = writeApp(t, body, {
    'writer.js': `process.env.OWN = 'own'; export default () => {};`,
    'reader.js': 'console.log(process.env.OWN, process.env.STAGE); export default () => {};',
  });
  assert.deepEqual(await startApp(t, app).finish(), printed('own new\nundefined\n'));
});
