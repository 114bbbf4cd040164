import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { headersJsonOf } from '../../engine/protocol/encoding/values.js';
import { holds, longList } from '../helpers/property.js';

const AWKWARD = ['', 'a', 'b', '7', '"', '\\', '\n', 'é€😀', '\ud800', '__proto__', 'x'.repeat(300)];
const text = fc.oneof({ arbitrary: fc.constantFrom(...AWKWARD), weight: 4 }, fc.string({ unit: 'binary' }));

test('headers encode as JSON.stringify does, whatever came before them', () => {
  holds([longList(fc.array(fc.tuple(text, text), { minLength: 1, maxLength: 3 }), 60)], (series) => {
    for (const entries of series) {
      const headers = Object.fromEntries(entries);
      assert.equal(headersJsonOf(headers), JSON.stringify(headers));
    }
  });
});

test('inherited properties are not headers', () => {
  const base = Object.assign(Object.create(null), { inherited: 'a' });
  assert.equal(headersJsonOf(Object.assign(Object.create(base), { own: 'b' })), '{"own":"b"}');
});
