import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CLEAN_EXIT, startProgram } from '../../helpers/program.js';
import { until } from '../../helpers/until.js';
import { burying, ODD_RESULTS, ODD_VALUES, rejecting, throwing } from './fixtures/odd-values.js';
import { idsOf, testInBothPlaces, testOnPool } from './scene.js';

const module = new URL('fixtures/odd-values.js', import.meta.url);
const HANDLERS = { throwing, rejecting, burying };
const VALUES = Object.keys(ODD_VALUES);
const FAILURES = [...VALUES, ...Object.keys(ODD_RESULTS)];

const sendWithHealthy = (scene, ids) => scene.send([...ids, 'healthy'].map((id) => ({ id })));

async function consumeWith(scene, name) {
  const consumer = await scene.consumer({ maxMsgDeliveries: 1 });
  const errors = [];
  consumer.on('error', (error) => errors.push(error));
  await consumer.consume(scene.place === 'pool' ? { module, export: name } : HANDLERS[name]);
  await consumer.idle();
  return errors;
}

function assertReadable(text) {
  assert.equal(typeof text, 'string');
  assert.ok(text.length > 0 && text.length < 10_000, `${text.length} characters`);
}

async function assertOneLetterEach(scene, ids) {
  assert.deepEqual((await scene.letters()).toSorted(), ids.map((id) => `${id}#1`).toSorted());
  for (const { reason } of await scene.station.deadLetters()) {
    assertReadable(reason);
    assert.doesNotMatch(reason, /thread died/);
  }
}

for (const name of ['throwing', 'rejecting']) {
  testInBothPlaces(`${name} any value gives one readable failure`, async (scene) => {
    await sendWithHealthy(scene, FAILURES);
    const errors = await consumeWith(scene, name);
    await assertOneLetterEach(scene, FAILURES);
    await until(() => errors.length === FAILURES.length);
    for (const { message, code } of errors) [message, code].forEach(assertReadable);
    assert.match(errors[0].message, /email: 'taken'/);
  });
}

testInBothPlaces('deadLetter takes any value as its reason', async (scene) => {
  await sendWithHealthy(scene, VALUES);
  assert.deepEqual(await consumeWith(scene, 'burying'), []);
  await assertOneLetterEach(scene, VALUES);
});

testOnPool('whatever a function throws gives one readable dead letter', async (scene) => {
  await scene.broker.attachFunction({
    stationName: 'jobs',
    name: 'odd',
    module,
    export: 'step',
    asJson: true,
  });
  await sendWithHealthy(scene, FAILURES);
  await scene.broker.idle();
  await assertOneLetterEach(scene, FAILURES);
  assert.deepEqual(idsOf(await scene.station.read()), ['healthy']);
});

testOnPool('whatever setup throws, consume rejects with a readable error', async (scene) => {
  const consumer = await scene.consumer();
  for (const inSetup of VALUES) {
    await assert.rejects(consumer.consume({ module, export: 'throwing', inputs: { inSetup } }), (error) => {
      assert.equal(error.code, 'HANDLER_LOAD_FAILED');
      assert.match(error.message, /^The setup of .* failed: ./);
      assertReadable(error.message);
      return true;
    });
  }
});

testOnPool('whatever teardown throws is reported, and the consumer stops', async (scene) => {
  const consumer = await scene.consumer();
  const errors = [];
  consumer.on('error', (error) => errors.push(error));
  for (const inTeardown of FAILURES) {
    await consumer.consume({ module, export: 'throwing', inputs: { inTeardown } });
    await consumer.stop();
  }
  await until(() => errors.length === FAILURES.length, 5000);
  for (const { message } of errors) assertReadable(message);
});

testInBothPlaces('the letter of an error with a huge message says where it was thrown', async (scene) => {
  await sendWithHealthy(scene, ['hugeMessage']);
  await consumeWith(scene, 'throwing');
  const [{ error }] = await scene.station.deadLetters();
  assertReadable(error.stack);
  assert.match(error.stack, /^Error: xxx.*\n +at .*odd-values\.js/s);
});

test('what a logger throws is an uncaught error of the app, and the broker goes on', async (t) => {
  const { exited } = startProgram(t, new URL('fixtures/throwing-logger.js', import.meta.url));
  assert.deepEqual(await exited, {
    ...CLEAN_EXIT,
    stdout: '3 letters; uncaught: deadLetter,handlerFailed\n',
  });
});
