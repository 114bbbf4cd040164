import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { assertRefused } from '../../stores/local/station/helpers.js';
import { multiplying, openSharedBroker, pipelineOn, writeFiles } from './scene.js';

const { broker } = await openSharedBroker();
const ESM_PACKAGE = { 'package.json': '{ "type": "module" }' };

for (const [what, files, reason] of [
  ['has a syntax error', { 'step.mjs': 'export default (' }, /step\.mjs/],
  ['throws', { 'step.mjs': 'throw new Error("No settings.")' }, /No settings/],
  ['exports no function', { 'step.mjs': 'export const other = 1' }, /exports no function/],
  ['imports a missing file', { 'step.mjs': 'import "./gone.mjs"' }, /gone\.mjs/],
] as const) {
  test(`a module that ${what} is refused, and changes nothing`, async (t) => {
    const module = writeFiles(t, files);
    await assertRefused(
      broker.attachFunction({ stationName: 'never', name: 'a', module }),
      'HANDLER_LOAD_FAILED',
      reason,
    );
    assert.ok((await broker.stations()).every(({ name }) => name !== 'never'));

    const { attach, attachModule, run } = await pipelineOn(broker);
    await attach('double');
    await assertRefused(attachModule(module, { name: 'double' }), 'HANDLER_LOAD_FAILED', reason);
    assert.deepEqual(await run(1), [2]);
  });
}

const HANDLER = `(event) => memphis.createFunction(event, ${multiplying(2)}, true)`;
const REQUIRE = `const { memphis } = require('memphis-functions');`;
const COMMON_JS = `${REQUIRE} exports.handler = ${HANDLER};`;
/** Each module needs a `global` of its own, because in strict mode too one that exists may be assigned. */
const sloppy = (global) => `${global} = 2; ${REQUIRE}
  exports.handler = async (event) => await memphis.createFunction(event, eventHandler);
  function eventHandler(payload, headers) {
    decoded = JSON.parse(payload.toString('utf-8'));
    return { processedMessage: Buffer.from(String(decoded * ${global})), processedHeaders: headers };
  }`;
const IN_TWO_FILES = {
  'index.js': `${REQUIRE} exports.handler = (event) => memphis.createFunction(event, require('./double'), true);`,
  'double.js': `module.exports = ${multiplying(2)};`,
};

for (const [what, files] of Object.entries({
  'requires the SDK': { 'index.js': COMMON_JS },
  'imports the SDK': {
    'index.mjs': `import { memphis } from 'memphis-functions'; export const handler = ${HANDLER};`,
  },
  'is in sloppy mode': { 'index.js': sloppy('factor') },
  'is CommonJS in a package of type module': { 'index.js': COMMON_JS, ...ESM_PACKAGE },
  'is in sloppy mode in a package of type module': { 'index.js': sloppy('multiplier'), ...ESM_PACKAGE },
  'requires its own files in a package of type module': { ...IN_TWO_FILES, ...ESM_PACKAGE },
  'has the SDK installed beside it': {
    'index.js': COMMON_JS,
    'node_modules/memphis-functions/index.js': 'throw 1',
  },
  'leaves createFunction to a helper': {
    'index.js': `${REQUIRE} const run = ${HANDLER}; exports.handler = async (event, context) => run(event);`,
  },
  'takes a payload and leaves the result to a helper': {
    'index.js': `const wrap = (n) => ({ processedMessage: Buffer.from(String(n)), processedHeaders: {} });
      exports.handler = (payload, headers) => wrap(payload * 2);`,
  },
})) {
  test(`a handler runs unchanged if it ${what}`, async (t) => {
    const { attachModule, run, station } = await pipelineOn(broker);
    await attachModule(writeFiles(t, files));
    assert.deepEqual([await run(1, 2), await station.deadLetters()], [[2, 4], []]);
  });
}

test('a folder runs the handler that its memphis.yaml names', async (t) => {
  const { attachModule, run } = await pipelineOn(broker);
  const manifest = writeFiles(t, {
    'memphis.yaml':
      '\uFEFF# Doubles\r\nfunction_name: double\r\nruntime: nodejs20.x\r\nhandler: "src/main.run"\r\n',
    'src/main.js': `${REQUIRE} exports.run = ${HANDLER};`,
  });
  await attachModule(dirname(manifest));
  assert.deepEqual(await run(1), [2]);
  for (const [text, reason] of [
    ['handler: main', /<file>\.<function>/],
    ['handler: gone.run', /gone/],
    ['a: [', /line 1/],
  ] as const) {
    writeFileSync(manifest, text);
    await assertRefused(attachModule(dirname(manifest)), 'HANDLER_LOAD_FAILED', reason);
  }
});

test('a handler may read the event and build the result itself', async (t) => {
  const { attachModule, run, station } = await pipelineOn(broker);
  const source = `exports.handler = ({ messages: [message], inputs }) => ({
    messages: message.payload === inputs.twice ? [message, message] : [],
    failed_messages: message.payload === inputs.bad ? [{ ...message, error: 'Bad.' }] : [],
  });`;
  await attachModule(writeFiles(t, { 'index.js': source }), { inputs: { twice: btoa('1'), bad: btoa('3') } });
  assert.deepEqual(await run(1, 2, 3), [1, 1]);
  assert.deepEqual(
    (await station.deadLetters()).map(({ data, reason }) => [String(data), reason]),
    [['3', 'Bad.']],
  );
});

test('createFunction sees what the handler has changed in the event', async (t) => {
  const { attachModule, run } = await pipelineOn(broker);
  const source = `${REQUIRE} exports.handler = (event) => (event.messages[0].payload = btoa('21'), (${HANDLER})(event));`;
  await attachModule(writeFiles(t, { 'index.js': source }));
  assert.deepEqual(await run(1), [42]);
});

test('a payload is not turned into base64 for a handler that does not read the event', async (t) => {
  const { attachModule, run } = await pipelineOn(broker);
  const source = `${REQUIRE} exports.handler = async (event) => {
    const { toString } = Buffer.prototype;
    Buffer.prototype.toString = function (encoding, ...rest) {
      if (encoding === 'base64') throw new Error('A detour.');
      return toString.call(this, encoding, ...rest);
    };
    return (${HANDLER})(event).finally(() => (Buffer.prototype.toString = toString));
  };`;
  await attachModule(writeFiles(t, { 'index.js': source }), { parallelism: 1 });
  assert.deepEqual(await run(1), [2]);
});

// TypeScript comes last: its loader stays on the thread, and changes how JavaScript is loaded too.
for (const [file, prefix, others] of [
  ['step.mjs', 'export default', {}],
  ['step.cjs', 'module.exports =', {}],
  ['step.js', 'exports.handler =', ESM_PACKAGE],
  ['step.ts', 'export const handler: unknown =', {}],
] as const) {
  test(`attaching a changed ${file} again runs the new code`, async (t) => {
    const { attachModule, run } = await pipelineOn(broker);
    const path = writeFiles(t, { [file]: '', ...others });
    for (const factor of [2, 3]) {
      writeFileSync(path, `${prefix} ${multiplying(factor)};`);
      await attachModule(path, { asJson: true });
      await run(1);
    }
    assert.deepEqual(await run(), [2, 3]);
  });
}
