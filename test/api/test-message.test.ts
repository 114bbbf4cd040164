import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testMessage } from 'ringstation';

test('a test message reads like a delivered one', () => {
  const message = testMessage({ message: { id: 1 }, headers: { trace: 'abc' }, deliveryCount: 3, key: 'k' });
  assert.deepEqual(message.getData(), Buffer.from('{"id":1}'));
  assert.deepEqual(message.getDataAsJson(), { id: 1 });
  assert.deepEqual({ ...message.getHeaders() }, { trace: 'abc' });
  assert.deepEqual([message.getDeliveryCount(), message.getKey()], [3, 'k']);
  assert.ok(message.getTimeSent() instanceof Date);
  assert.equal(message.signal.aborted, false);
});

test('a test message is by default a first delivery without headers', () => {
  const message = testMessage({ message: '' });
  message.extend();
  assert.deepEqual(
    [message.getData().length, { ...message.getHeaders() }, message.getDeliveryCount(), message.outcome],
    [0, {}, 1, undefined],
  );
});

test('a test message applies deserialize', () => {
  assert.equal(testMessage({ message: 'abc', deserialize: (data) => data.length }).getDataDeserialized(), 3);
});

for (const [method, argument, outcome] of [
  ['ack', undefined, { type: 'ack' }],
  ['nack', undefined, { type: 'nack' }],
  ['delay', 500, { type: 'delay', delayMs: 500 }],
  ['deadLetter', 'no such customer', { type: 'deadLetter', reason: 'no such customer' }],
] as const) {
  test(`the outcome records ${method}, and ignores later settlements`, () => {
    const message = testMessage({ message: 1 });
    message[method](argument);
    message.ack();
    message.nack();
    assert.deepEqual(message.outcome, outcome);
  });
}

test('testMessage refuses what produce would', () => {
  for (const options of [
    {},
    { message: 1, deliveryCount: 0 },
    { message: 1, headers: { a: 1 } },
    { data: 1 },
  ])
    assert.throws(() => testMessage(options), { name: 'RingstationError', code: 'INVALID_OPTION' });
});
