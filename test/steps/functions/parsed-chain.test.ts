import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker } from '../../helpers/broker.js';
import { textOf } from '../../helpers/lists.js';

const module = new URL('fixtures/parsed-chain.js', import.meta.url);

test('each function of a chain has its value to itself, as JSON would give it', async (t) => {
  const { broker } = await openBroker(t);
  const station = await broker.station({ name: 'events' });
  for (const name of ['first', 'second', 'third'])
    await broker.attachFunction({
      stationName: 'events',
      name,
      module,
      export: name,
      asJson: name !== 'third',
    });
  const producer = await broker.producer({ stationName: 'events' });
  await producer.produceBatch([2, 3, 4].map((message) => ({ message })));
  await broker.idle();
  assert.deepEqual((await station.read()).map(textOf), [
    'third {"seen":["object"],"value":2,"at":null}',
    'third {"seen":["string"],"value":3,"at":"1970-01-01T00:00:00.000Z"}',
    'third {"seen":["object"],"value":4,"at":null}',
  ]);
});
