import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parse } from 'graphql';
import { enforcing, openSharedBroker } from './scene.js';

const { broker } = await openSharedBroker();
const SHOP = 'type Order { id: ID! } type Query { order(id: ID!): Order }';
const { roundTrip, refuses } = await enforcing(broker, 'graphql', SHOP);

test('a query is taken as text, bytes or a parsed document, and decodes to its text', async () => {
  const query = '{\n  order(id: 1) {\n    id\n  }\n}';
  for (const message of [query, Buffer.from(query), parse(query)])
    assert.equal(await roundTrip(message), query);
});

test('a wrong query is refused with the field and its place', async () => {
  await refuses('{\n order(id: 1) { total } }', /"total".*line 2, column 17/);
  await refuses(Buffer.from('{ order { id } }'), /"id".*required/);
  await refuses(parse('{ customer }'), /"customer"/);
  await refuses('{ order(', /Syntax Error.*line 1/);
  await refuses({ id: 1 }, /must be a query/);
});

test('a mutation is refused by a schema that has none', async () => {
  await refuses('mutation { cancel }', /mutation/i);
});
