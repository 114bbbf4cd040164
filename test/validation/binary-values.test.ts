import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'graphql';
import { assertRefused, assertStats } from '../stores/local/station/helpers.js';
import { avroRecord, decodedIn, enforcing, openSharedBroker, proto3 } from './scene.js';

const { broker } = await openSharedBroker();
const HALF = '\uD83D';

class Secret {
  #text = 'a';
  reveal() {
    return this.#text;
  }
}

for (const [type, schema] of Object.entries({
  protobuf: proto3('string note = 1; map<string, string> tags = 2;'),
  avro: avroRecord([
    { name: 'note', type: 'string', default: '' },
    { name: 'tags', type: { type: 'map', values: 'string' }, default: {} },
  ]),
})) {
  test(`${type} refuses a lone surrogate, in a value or a key`, async () => {
    const { refuses } = await enforcing(broker, type, schema);
    await refuses({ note: HALF }, /note has a lone surrogate/);
    await refuses(JSON.stringify({ note: HALF }), /note has a lone surrogate/);
    await refuses({ tags: { [HALF]: 'a' } }, /key of tags has a lone surrogate/);
  });

  test(`${type} refuses an object with only private state`, async () => {
    await (await enforcing(broker, type, schema)).refuses({ tags: new Secret() }, /tags must be/);
  });

  test(`${type} refuses a Date for a string, also before the station is open`, async () => {
    const { stationName } = await enforcing(broker, type, schema);
    await assertRefused(
      broker.produce({ stationName, message: { note: new Date(0) } }),
      'SCHEMA_VIOLATION',
      /note/,
    );
  });

  test(`a Map that ${type} refuses is shown in its letter, and not resent as an empty one`, async () => {
    const { station, refuses } = await enforcing(broker, type, schema);
    await refuses({ tags: new Map([['colour', 'red']]) }, /tags/);
    await station.resendDeadLetters();
    await broker.idle();
    await assertStats(station, { messages: 0, deadLetters: 1 });
    assert.match((await station.deadLetters())[0].data.toString(), /'colour' => 'red'/);
  });
}

test('a letter with an infinite number in it is intact when it is resent', async () => {
  const { station, refuses, revise } = await enforcing(broker, 'protobuf', proto3('double limit = 1;'));
  const message = { limit: -Infinity, note: 'a' };
  await refuses(message, /note/);
  await revise(proto3('double limit = 1; string note = 2;'));
  await station.resendDeadLetters();
  await broker.idle();
  assert.deepEqual(await decodedIn(station), [message]);
});

test('GraphQL refuses a lone surrogate, as text or in a parsed document', async () => {
  const { producer, refuses } = await enforcing(broker, 'graphql', 'type Query { find(text: String): ID }');
  const document = parse('{ find(text: "a") }');
  document.definitions[0].selectionSet.selections[0].arguments[0].value.value = HALF;
  await refuses(document, /lone surrogate/);
  await assertRefused(
    producer.produce({ message: `{ find(text: "${HALF}") }` }),
    'INVALID_MESSAGE',
    /lone surrogate/,
  );
});
