import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DeliveryContext } from '../../engine/delivery/context.js';
import { Tenure } from '../../engine/delivery/tenure.js';

/** A run of started messages, whose outputs are confirmed only when the test says so. */
function startRun(count) {
  const acked = [];
  const confirmations = [];
  const lease = {
    unstarted: count,
    start: () => (lease.unstarted > 0 ? count - lease.unstarted-- : -1),
    ack: (index) => acked.push(index),
  };
  const tenure = new Tenure({}, lease);
  const scope = {
    producing() {},
    produce(_, outputs) {
      outputs.expect(1);
      return new Promise((resolve) => confirmations.push(resolve)).then(() => outputs.confirmed());
    },
  };
  const messages = Array.from({ length: count }, () => tenure.start());
  const confirmNext = async () => {
    confirmations.shift()();
    await nextTurn();
  };
  return { tenure, messages, acked, confirmNext, produce: new DeliveryContext(scope, messages).produce };
}

test('the acks of a batch wait for every output, also those made after the first was confirmed', async () => {
  const { messages, acked, confirmNext, produce } = startRun(2);
  void produce({});
  await confirmNext();
  void produce({});
  for (const message of messages) message.ack();
  void produce({});
  await confirmNext();
  assert.deepEqual(acked, []);
  await confirmNext();
  assert.deepEqual(acked, [0, 1]);
});

test('the time that paces runs leaves out the wait for outputs', async (t) => {
  let nowMs = 100;
  t.mock.method(performance, 'now', () => nowMs);
  const { tenure, messages, acked, confirmNext, produce } = startRun(2);
  void produce({});
  nowMs += 2;
  for (const message of messages) message.ack();
  nowMs += 5000;
  await confirmNext();
  assert.deepEqual(acked, [0, 1]);
  assert.equal(tenure.handlingMs, 2);
});
