import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { range, testOnPool } from '../client/consume/scene.js';
import { tempDir } from '../helpers/broker.js';
import { textOf } from '../helpers/lists.js';
import { until } from '../helpers/until.js';
import { fixture, sharedCounter } from './fixture.js';

/** What the module produces for the one message of `jobs`. */
async function outputOf(scene, moduleOptions, consumerOptions = {}) {
  const consumer = await scene.consumer(consumerOptions);
  const out = await scene.broker.station({ name: 'out' });
  await consumer.consume(moduleOptions);
  await scene.broker.produce({ stationName: 'jobs', message: '6' });
  await consumer.idle();
  return (await out.read()).map(textOf);
}

for (const [shape, module, name, expected] of [
  ['an ESM handler export', fixture('named.js'), undefined, 'handler'],
  ['an export that is named', fixture('named.js').href, 'other', 'other'],
  ['the default export, by name', fileURLToPath(fixture('named.js')), 'default', 'default'],
  ['an ESM default export', relative('.', fileURLToPath(fixture('default.js'))), undefined, 'default'],
  ['a CommonJS handler export', fixture('named.cjs'), undefined, 'handler'],
  ['a function as module.exports', fixture('function.cjs'), undefined, 'set up'],
  ['a default export compiled to CommonJS', fixture('transpiled.cjs'), undefined, 'default'],
  ['a TypeScript module', fixture('typed.ts'), undefined, 'typed'],
]) {
  testOnPool(`${shape} is run`, async (scene) => {
    assert.deepEqual(await outputOf(scene, { module, export: name }), [expected]);
  });
}

testOnPool('a handler gets cloned inputs, the state, and the deserialize of its module', async (scene) => {
  const inputs = new Map(Object.entries({ factor: 10, offset: 3 }));
  assert.deepEqual(await outputOf(scene, { module: fixture('stateful.js'), inputs }), ['73']);
});

testOnPool("a handler's errors are instances of the RingstationError that it imports", async (scene) => {
  assert.deepEqual(await outputOf(scene, { module: fixture('imports-package.js') }), ['true']);
});

testOnPool('setup and teardown run once for each consumer and thread', async (scene) => {
  await scene.send(range(1, 20));
  await scene.drain({ consumerName: 'wide', parallelism: 5 });
  await scene.start({ consumerName: 'narrow' });
  await scene.broker.close();
  const placesOf = (type) => scene.events(type).map(({ label, threadId }) => `${label} ${threadId}`);
  assert.deepEqual(
    scene.events('setup').map(({ label }) => label),
    ['wide', 'wide', 'narrow'],
  );
  assert.equal(new Set(placesOf('setup')).size, 3);
  assert.deepEqual(placesOf('teardown').toSorted(), placesOf('setup').toSorted());
});

for (const { problem, file = 'named.js', name, deserialize, message } of [
  { problem: 'is missing', file: 'missing.js', message: /missing\.js/ },
  { problem: 'throws on import', file: 'import-throws.js', message: /No configuration/ },
  { problem: 'exits on import', file: 'import-exits.js', message: /import-exits\.js/ },
  { problem: 'lacks the export', name: 'absent', message: /"absent"/ },
  { problem: "lacks the consumer's deserialize", deserialize: String, message: /deserialize/ },
]) {
  testOnPool(
    `fault: A handler's module throws on import: a module that ${problem} gives one clear error, and the consumer can start again`,
    async (scene) => {
      await scene.send([1]);
      const consumer = await scene.consumer({ parallelism: 2, deserialize });
      const started = consumer.consume({ module: fixture(file), export: name });
      await assert.rejects(started, { code: 'HANDLER_LOAD_FAILED', message });
      const [first] = await consumer.fetch();
      assert.equal(first.getDeliveryCount(), 1);
    },
  );
}

for (const how of ['throw', 'exit']) {
  testOnPool(
    `fault: A handler's module throws on import: a setup that fails by ${how} is not tried again`,
    async (scene) => {
      const inputs = { how, calls: sharedCounter() };
      const started = (await scene.consumer()).consume({ module: fixture('bad-setup.js'), inputs });
      await assert.rejects(started, { code: 'HANDLER_LOAD_FAILED' });
      await scene.drain({ parallelism: 2 });
      assert.equal(Atomics.load(inputs.calls, 0), 1);
    },
    { threads: 1 },
  );
}

for (const how of ['exit', 'throwFromTimer', 'hang']) {
  testOnPool(
    `a setup that fails by ${how} leaves the other consumers of its thread running`,
    async (scene) => {
      await scene.start({ consumerName: 'before' });
      const broken = await scene.consumer({ stationName: 'other' });
      const inputs = { how, calls: sharedCounter() };
      const ended = broken.consume({ module: fixture('bad-setup.js'), inputs }).then(() => broken.done);
      if (how === 'hang') {
        ended.catch(() => {});
        await until(() => Atomics.load(inputs.calls, 0) > 0);
      } else await assert.rejects(ended, { code: 'HANDLER_LOAD_FAILED', message: /bad-setup/ });
      scene.start({ consumerName: 'after' }).catch(() => {});
      await scene.send([1]);
      await until(() => scene.started().length === 2, 15_000);
      assert.deepEqual([scene.started('before'), scene.started('after')], [[1], [1]]);
    },
    { threads: 1 },
  );
}

testOnPool(
  'a module that failed to load is read again once it is mended',
  async (scene) => {
    const module = join(tempDir(scene.t), 'handler.mjs');
    writeFileSync(module, 'export default (');
    await assert.rejects(outputOf(scene, { module }), { code: 'HANDLER_LOAD_FAILED' });
    writeFileSync(module, `export { default } from '${fixture('default.js').href}';`);
    assert.deepEqual(await outputOf(scene, { module }), ['default']);
  },
  { threads: 1 },
);
