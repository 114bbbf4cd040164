import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { readValues, runProgram } from '../../stores/local/station/helpers.js';
import { openBroker, tempDir } from '../../helpers/broker.js';
import { until } from '../../helpers/until.js';
import { multiplying, pipelineOn, writeFiles } from './scene.js';

test('functions, their counts and their backlog survive a restart', async (t) => {
  const first = await openBroker(t, { threads: 1 });
  const before = await pipelineOn(first.broker, { name: 'disk' });
  const inMemory = await pipelineOn(first.broker, { name: 'memory', storageType: 'memory' });
  await inMemory.run(1);
  for (const { attach, run } of [before, inMemory]) {
    await attach('add', { inputs: { amount: 10 } });
    await run(1);
  }
  await inMemory.attach('double');
  const open = await before.attachGate(t);
  await before.attach('double');
  await before.send(2);
  await before.detach('double');
  await before.send(3);
  await first.broker.close({ timeoutMs: 50 });
  open();

  const { broker } = await openBroker(t, { threads: 1, dataDir: first.dataDir });
  const after = await pipelineOn(broker, { name: 'disk' });
  assert.deepEqual(await after.run(4), [11, 24, 13, 14]);
  assert.deepEqual(
    (await after.steps()).map(({ name, processed }) => [name, processed]),
    [
      ['add', 4],
      ['gate', 3],
    ],
  );
  assert.deepEqual(await (await pipelineOn(broker, { name: 'memory' })).run(5), [30]);
});

test('messages wait for a module that cannot load, until it is back, replaced or detached', async (t) => {
  const source = `export default ${multiplying(3)};`;
  const modules = Object.fromEntries(
    ['back', 'replaced', 'detached'].map((name) => [name, writeFiles(t, { 'step.mjs': source })]),
  );
  const first = await openBroker(t, { threads: 1 });
  for (const [name, module] of Object.entries(modules)) {
    await (await pipelineOn(first.broker, { name })).attachModule(module, { asJson: true });
    rmSync(module);
  }
  await first.broker.close();

  const { broker, warnings } = await openBroker(t, { threads: 1, dataDir: first.dataDir });
  const pipelines = await Promise.all(Object.keys(modules).map((name) => pipelineOn(broker, { name })));
  for (const { send, steps, station } of pipelines) {
    await send(1, 2);
    assert.match(await until(async () => (await steps())[0].error), /step\.mjs/);
    assert.deepEqual([await readValues(station), await station.deadLetters()], [[], []]);
  }
  await until(() => warnings.some(({ message }) => message.includes('step.mjs')));

  const [back, replaced, detached] = pipelines;
  writeFileSync(modules.back, source);
  await replaced.attach('double', { name: 'custom' });
  await detached.detach('custom');
  await until(async () => (await back.steps())[0].error === undefined);
  assert.deepEqual(await Promise.all(pipelines.map(({ output }) => output())), [
    [3, 6],
    [2, 4],
    [1, 2],
  ]);
});

for (const count of [0, 3]) {
  test(`guarantee 13: a process exits by itself, once its ${count} messages have passed the functions`, async (t) => {
    const dataDir = tempDir(t);
    const program = new URL('./fixtures/produce-and-leave.js', import.meta.url);
    const { code, stderr } = await runProgram(t, program, [dataDir, String(count)]);
    assert.deepEqual([code, stderr], [0, '']);
    const { station } = await pipelineOn((await openBroker(t, { dataDir })).broker, { name: 'orders' });
    assert.deepEqual(await readValues(station), [1, 2, 3].slice(0, count));
  });
}
