import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertRefused, assertStats, openStation, readValues, storedAt } from './helpers.js';

const INVALID = { message: { name: 'no id' }, msgId: 'line-1' };

async function openWithSchema(t) {
  const opened = await openStation(t);
  const schemaContent = { type: 'object', required: ['id'] };
  await opened.broker.createSchema({ schemaName: 'order', schemaType: 'json', schemaContent });
  await opened.station.update({ schemaName: 'order' });
  return opened;
}

const sendInvalid = ({ producer }) => assertRefused(producer.produce(INVALID), 'SCHEMA_VIOLATION');

test('an invalid message is one dead letter for its id, across a restart and a resend', async (t) => {
  let opened = await openWithSchema(t);
  for (let count = 0; count < 3; count++) await sendInvalid(opened);
  await assertStats(opened.station, { deadLetters: 1 });

  opened = await opened.restart();
  await sendInvalid(opened);
  const { station, broker } = opened;
  assert.deepEqual(
    (await station.deadLetters()).map(({ msgId }) => msgId),
    ['line-1'],
  );
  await station.update({ schemaName: null });
  await station.resendDeadLetters();
  await broker.idle();
  assert.deepEqual(await readValues(station), [INVALID.message]);
});

test('the id of an invalid message does not keep out its correction, before or after a restart', async (t) => {
  let opened = await openWithSchema(t);
  await sendInvalid(opened);
  await assertRefused(opened.producer.produce({ ...INVALID, msgId: 'line-2' }), 'SCHEMA_VIOLATION');
  assert.deepEqual(await opened.producer.produce({ message: { id: 1 }, msgId: 'line-1' }), storedAt(1));
  opened = await opened.restart();
  assert.deepEqual(await opened.producer.produce({ message: { id: 2 }, msgId: 'line-2' }), storedAt(2));
  await assertStats(opened.station, { messages: 2, deadLetters: 2 });
});
