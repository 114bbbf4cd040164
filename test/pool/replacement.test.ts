import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testOnPool } from '../client/consume/scene.js';
import { until } from '../helpers/until.js';
import { printed, startApp, writeApp } from './app.js';
import { startMoody } from './moody.js';

for (const [thread, step] of Object.entries({ replacement: 'exit', quarantine: 'throwFromTimer' })) {
  testOnPool(
    `a setup that fails on a ${thread} thread is tried again with back-off, and stats say why meanwhile`,
    async (scene) => {
      const { consumer, errors, setMood } = await startMoody(scene, 'well');
      setMood('failing');
      await scene.send([1, { id: 2, steps: [step] }, 3]);
      await until(() => errors.length >= 3, 10_000);
      assert.match((await scene.group()).error, /The setup of .* failed: No database\./);
      assert.equal(errors[0].code, 'HANDLER_LOAD_FAILED');
      const [, first, second, third] = scene.events('setup').map(({ atMs }) => atMs);
      assert.ok(second - first >= 250 && third - second >= 375);
      setMood('well');
      await consumer.idle();
      assert.deepEqual(new Set(scene.events('end').map(({ id }) => id)), new Set([1, 2, 3]));
      await until(async () => (await scene.group()).error === undefined, 10_000);
    },
    { threads: 1 },
  );
}

testOnPool(
  'stop ends the tries of a failing setup, and clears the error in stats',
  async (scene) => {
    const { consumer, errors, setMood } = await startMoody(scene, 'well');
    setMood('failing');
    await scene.send([{ id: 1, steps: ['exit'] }]);
    await until(() => errors.length > 0);
    await consumer.stop();
    await consumer.done;
    assert.equal((await scene.group()).error, undefined);
  },
  { threads: 1 },
);

const FILES = {
  'handler.js': `
    let count = 0;
    export default async (message) => {
      const [how, isFirst] = [message.getDataAsJson(), message.getDeliveryCount() === 1];
      if (how === 'exit' && isFirst) process.exit(1);
      if (how === 'crash' && count > 0) await new Promise(() => setTimeout(() => { throw new Error('Late.'); }));
      count++;
    };`,
};

/** It takes every descriptor, and goes on taking those that an ending thread gives up, until `relieve` is called. */
const STARVING = `
  const { closeSync, openSync } = await import('node:fs');
  const taken = [];
  let taker;
  const takeAll = () => {
    try {
      for (;;) taken.push(openSync('/dev/null', 'r'));
    } catch {}
  };
  const starve = () => (takeAll(), (taker = setInterval(takeAll, 1)));
  const relieve = () => (clearInterval(taker), taken.splice(0).forEach((descriptor) => closeSync(descriptor)));
  const errorIn = async (name) => (await (await broker.station({ name })).stats()).groups[0].error;`;

function testWithFewDescriptors(name, body, expected) {
  test(name, { skip: process.platform === 'win32' }, async (t) => {
    const app = writeApp(t, STARVING + body, FILES);
    const args = ['-c', 'ulimit -n 128 && exec "$0" main.js', process.execPath];
    assert.deepEqual(await startApp(t, app, args, { command: 'sh' }).finish(), printed(expected));
  });
}

testWithFewDescriptors(
  'a pool that could not start for lack of descriptors starts with the next consume',
  `await produce('jobs');
  starve();
  await consume('jobs', './handler.js').catch(() => console.log('refused'));
  relieve();
  await (await consume('jobs', './handler.js')).idle();
  console.log('handled');`,
  'refused\nhandled\n',
);

for (const [thread, how] of Object.entries({ replacement: 'exit', quarantine: 'crash' })) {
  testWithFewDescriptors(
    `a ${thread} thread that cannot start for lack of descriptors is tried again`,
    `const consumers = [await consume('jobs', './handler.js'), await consume('other', './handler.js')];
    for (const consumer of consumers) consumer.done.catch((error) => console.log(error.message));
    await produce('jobs');
    await broker.idle();
    starve();
    process.on('worker', takeAll);
    await produce('jobs', JSON.stringify('${how}'));
    await until(() => errorIn('jobs'));
    process.off('worker', takeAll);
    relieve();
    await produce('other');
    await broker.idle();
    await until(async () => !(await errorIn('jobs')));
    console.log('handled');`,
    'handled\n',
  );
}
