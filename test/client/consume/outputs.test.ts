import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DeliveryContext } from '../../../engine/client/consume/context.js';
import { Message, NO_SETTLER } from '../../../engine/client/consume/message.js';

/** A run of started messages, whose outputs are confirmed only when the test says so. */
function startRun(count) {
  const acked = [];
  const confirmations = [];
  const settler = { ...NO_SETTLER, ack: (index) => acked.push(index) };
  const scope = {
    producing() {},
    produce(_, outputs) {
      outputs.expect(1);
      return new Promise((resolve) => confirmations.push(resolve)).then(() => outputs.confirmed());
    },
  };
  const messages = Array.from({ length: count }, (_, index) => new Message(undefined, index, settler, index));
  const confirmNext = async () => {
    confirmations.shift()();
    await nextTurn();
  };
  return { messages, acked, confirmNext, produce: new DeliveryContext(scope, messages).produce };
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
