import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { jsonCodec } from '../../engine/validation/json.js';
import { assertRefused } from '../stores/local/station/helpers.js';
import { enforcing, openSharedBroker } from './scene.js';

const { broker } = await openSharedBroker();
const create = (schemaContent) =>
  broker.createSchema({ schemaName: 'new', schemaType: 'json', schemaContent });
const DRAFT_4 = 'http://json-schema.org/draft-04/schema#';
const A = { properties: { a: true } };

for (const [what, schema, valid, invalid] of [
  ['multipleOf: 0.01', { multipleOf: 0.01 }, [1234567.89, -0.07, 0, 1e21], [1234567.891, 1e-12, 0.1 + 0.2]],
  ['multipleOf in draft 4', { $schema: DRAFT_4, multipleOf: 0.01 }, [1234567.89], [0.001]],
  ['a large multipleOf', { multipleOf: 3e21 }, [6e21, 0], [1e22, 3]],
  ['a whole multipleOf', { multipleOf: 1e10 }, [3e10], [1, 1e10 + 1]],
  ['an escaped hyphen', { pattern: '^\\d{3}\\-\\d{4}$' }, ['555-0100'], ['5550100']],
  ['an escaped mark beside a Unicode class', { pattern: '^\\p{L}\\_.$' }, ['é_🙂'], ['p{L}_a']],
  ['a hyphen after a class', { pattern: '^[\\w-.]+\\\\A$' }, ['a-b.c\\A'], ['a b\\A']],
  ['an escape in patternProperties', { patternProperties: { '^x\\-': false } }, [{ x: 1 }], [{ 'x-a': 1 }]],
  ['the $schema of no draft', { $schema: 'http://json-schema.org/schema#', type: 'integer' }, [1], [1.5]],
  ['contains on an empty list', { items: { contains: { const: 1 } } }, [[[1], [2, 1]]], [[[1], []]]],
  ['minContains: 0', { contains: { const: 1 }, minContains: 0, maxContains: 1 }, [[], [1]], [[1, 1]]],
  [
    'contains beside a tuple',
    { prefixItems: [true, { const: 2 }], contains: { const: 1 } },
    [[1]],
    [[], [3]],
  ],
  [
    'uniqueItems beside a tuple',
    { prefixItems: [{ type: 'string' }, { type: 'string' }], items: { type: 'number' }, uniqueItems: true },
    [['a', 'b', 1]],
    [['a', 'a', 1]],
  ],
  [
    'patternProperties beside anyOf',
    { anyOf: [{ required: ['x'] }, { ...A, required: ['a'] }], patternProperties: { '^x': { const: 1 } } },
    [{ x: 1 }],
    [{ x: 2 }],
  ],
  [
    'unevaluatedProperties over allOf and $ref',
    {
      $defs: { a: { properties: { a: { anyOf: [{ const: 1 }] } } } },
      allOf: [{ $ref: '#/$defs/a' }],
      unevaluatedProperties: false,
    },
    [{ a: 1 }],
    [{ b: 1 }],
  ],
  [
    'a field or a value named like a keyword',
    { properties: { $dynamicRef: { const: { format: 'iri' } } } },
    [{}],
    [{ $dynamicRef: 1 }],
  ],
] as const) {
  test(`JSON Schema judges ${what} rightly`, async () => {
    const { keeps, store, refuses } = await enforcing(broker, 'json', schema);
    for (const value of valid)
      await (typeof value === 'string' ? store(JSON.stringify(value)) : keeps(value));
    for (const value of invalid) await refuses(JSON.stringify(value), /must|schema is false/);
  });
}

test('multipleOf agrees with arithmetic on whole numbers', () => {
  const digits = fc.bigInt(-(10n ** 15n) + 1n, 10n ** 15n - 1n);
  for (const [unit, exponent] of [
    [1n, -2],
    [25n, -3],
    [7n, 0],
    [3n, -30],
    [4n, 20],
  ] as const) {
    const codec = jsonCodec(`{"multipleOf":${unit}e${exponent}}`);
    fc.assert(
      fc.property(digits, fc.integer({ min: 0, max: 2 }), (whole, places) => {
        const check = () => codec.fromPayload(`${whole}e${exponent - places}`);
        if (whole % (unit * 10n ** BigInt(places)) === 0n) assert.doesNotThrow(check);
        else assert.throws(check, /multiple of/);
      }),
    );
  }
});

test('a pattern of another dialect is refused, and not read as letters', async () => {
  for (const pattern of ['\\Aabc\\z', '[[:alpha:]]', '[\\w-.]\\p{L}'])
    await assertRefused(create({ pattern }), 'INVALID_SCHEMA', /regular expression/);
});

for (const [name, schema] of [
  ['$dynamicRef', { $defs: { a: { $dynamicAnchor: 'a' } }, items: { $dynamicRef: '#a' } }],
  ['$recursiveRef', { items: { $recursiveRef: '#' } }],
  ['idn-email', { items: { format: 'idn-email' } }],
  ['__proto__', JSON.parse('{"items":{"properties":{"__proto__":false}}}')],
  ['with if', { items: { if: A, unevaluatedProperties: false } }],
  ['with dependentSchemas', { items: { dependentSchemas: { a: A }, unevaluatedProperties: false } }],
  [
    'with oneOf',
    { $defs: { a: { oneOf: [A] } }, items: { $ref: '#/$defs/a', unevaluatedProperties: false } },
  ],
  ['with contains', { items: { allOf: [{ contains: A }], unevaluatedItems: false } }],
] as const) {
  test(`a new schema is refused for what ajv judges wrongly, and a stored one still compiles: ${name}`, async () => {
    const { message } = await assertRefused(create(schema), 'INVALID_SCHEMA', /at #\/items, .*not supported/);
    assert.ok(message.includes(name), message);
    assert.equal(jsonCodec(JSON.stringify(schema)).fromValue([]), '[]');
  });
}
