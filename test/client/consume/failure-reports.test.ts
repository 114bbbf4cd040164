import assert from 'node:assert/strict';
import { once } from 'node:events';
import { until } from '../../helpers/until.js';
import { aggregate, nested } from './fixtures/failing.js';
import { testInBothPlaces, testOnBothStorages, testOnPool } from './scene.js';

const module = new URL('fixtures/failing.js', import.meta.url);
const passing = new URL('../../steps/functions/fixtures/steps.js', import.meta.url);

const handlerOf = ({ place }, name) =>
  place === 'pool' ? { module, export: name } : { aggregate, nested }[name];
const produce = ({ broker }, options = {}) =>
  broker.produce({ stationName: 'jobs', message: {}, ...options });
const firstLetter = ({ station }) => until(async () => (await station.deadLetters())[0]);
const withoutStacks = (record) =>
  JSON.parse(JSON.stringify(record, (key, value) => (key === 'stack' ? undefined : value)));

async function failOnce(scene, name) {
  const consumer = await scene.consumer({ maxMsgDeliveries: 1 });
  await consumer.consume(handlerOf(scene, name));
  return consumer;
}

function assertNested(error) {
  assert.deepEqual(withoutStacks(error), {
    name: 'TypeError',
    message: 'No invoice.',
    code: 'E_INVOICE',
    cause: { name: 'Error', message: 'Refused.', code: 'ECONNREFUSED' },
  });
  for (const { stack } of [error, error.cause]) assert.match(stack, /at .*failing\.js/);
}

testInBothPlaces(
  "with no 'error' listener a failure is logged, with its message and where it was thrown",
  async (scene) => {
    await produce(scene);
    await failOnce(scene, 'nested');
    const { station, group, message } = await until(
      () => scene.warnings.find(({ event }) => event === 'handlerFailed'),
      10_000,
    );
    assert.deepEqual([station, group], ['jobs', 'workers']);
    assert.match(message, /message 1 of partition 1: No invoice\.\n +at .*failing\.js/);
  },
  { threads: 1 },
);

testInBothPlaces(
  "the 'error' event names the message and carries what was thrown, in place of the log",
  async (scene) => {
    const reported = once(await failOnce(scene, 'nested'), 'error');
    await produce(scene, { msgId: 'invoice-7' });
    const [{ code, partition, sequence, msgId, deliveryCount, cause }] = await reported;
    assert.deepEqual(
      { code, partition, sequence, msgId, deliveryCount },
      { code: 'HANDLER_FAILED', partition: 1, sequence: 1, msgId: 'invoice-7', deliveryCount: 1 },
    );
    assert.deepEqual([cause.name, cause.code, cause.cause.code], ['TypeError', 'E_INVOICE', 'ECONNREFUSED']);
    await scene.broker.close();
    assert.ok(!scene.warnings.some(({ event }) => event === 'handlerFailed'));
  },
  { threads: 1 },
);

testInBothPlaces("the 'error' event of a batch names all of its messages", async (scene) => {
  await scene.send([1, 2, 3]);
  const consumer = await scene.consumer({ batchSize: 3 });
  const reported = once(consumer, 'error');
  await consumer.consumeBatch(handlerOf(scene, 'nested'));
  const [{ sequence, batch }] = await reported;
  assert.deepEqual([sequence, batch?.map((name) => name.sequence)], [1, [1, 2, 3]]);
});

testInBothPlaces('a dead letter keeps its msgId and its error, also through a restart', async (scene) => {
  await produce(scene, { msgId: 'invoice-7' });
  const consumer = await scene.consumer({ maxMsgDeliveries: 1 });
  const announced = new Promise((resolve) => consumer.once('deadLetter', resolve));
  await consumer.consume(handlerOf(scene, 'nested'));
  await firstLetter(scene);
  await scene.restart();
  const letter = await firstLetter(scene);
  assert.deepEqual([letter.msgId, letter.reason], ['invoice-7', 'No invoice.']);
  assertNested(letter.error);
  assert.deepEqual(await announced, letter);
});

testInBothPlaces("an AggregateError's letter is described by its errors", async (scene) => {
  await produce(scene);
  await failOnce(scene, 'aggregate');
  const { reason, error, msgId } = await firstLetter(scene);
  assert.deepEqual([reason, msgId], ['No IPv6.; No IPv4.', undefined]);
  assert.deepEqual(withoutStacks(error), {
    name: 'AggregateError',
    message: '',
    errors: [
      { name: 'Error', message: 'No IPv6.', code: 101 },
      { name: 'RangeError', message: 'No IPv4.' },
    ],
  });
});

testOnBothStorages('the letter of a delayed message has its msgId', async (scene) => {
  await produce(scene, { msgId: 'later', delayMs: 20 });
  await failOnce(scene, 'nested');
  assert.equal((await firstLetter(scene)).msgId, 'later');
});

testOnPool('the letter of a message that has passed a function has its msgId', async (scene) => {
  await scene.broker.attachFunction({ stationName: 'jobs', name: 'same', module: passing, export: 'same' });
  await produce(scene, { msgId: 'passed' });
  await failOnce(scene, 'nested');
  assert.equal((await firstLetter(scene)).msgId, 'passed');
});

testOnPool("a function's letter has the msgId and the error", async (scene) => {
  await scene.broker.attachFunction({ stationName: 'jobs', name: 'bill', module, export: 'nested' });
  await produce(scene, { msgId: 'invoice-7' });
  const { kind, msgId, error } = await firstLetter(scene);
  assert.deepEqual([kind, msgId], ['function', 'invoice-7']);
  assertNested(error);
});
