import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { jsonOfEach } from '../../engine/protocol/encoding/values.js';
import { jsonCopyOf } from '../../engine/steps/functions/json-copy.js';
import { frameOf } from '../frame/frame-of.js';
import { holds } from '../helpers/property.js';

const leaf = fc.oneof(
  fc.json({ maxDepth: 2 }).map((json) => JSON.parse(json)),
  fc.constantFrom('","', '],[', '\\', -0),
);
const values = fc.array(
  fc.oneof(fc.array(leaf), fc.dictionary(fc.string(), leaf, { noNullPrototype: true })),
  { maxLength: 6 },
);
const cycle = {};
cycle.self = cycle;
const LOSSY = [{ a: new Set([1]) }, { a: Number.NaN }, [undefined], { a: 1n }, cycle, { [Symbol('a')]: 1 }];

test('values that are written together each get their own JSON', () => {
  holds([values], (list) =>
    assert.deepEqual(
      jsonOfEach(list),
      list.map((value) => JSON.stringify(value)),
    ),
  );
});

test('values are not written together if one has the separator, a toJSON, or a part that JSON would lose', () => {
  for (const odd of [{ a: '\u007F' }, { '","\u007F","': 1 }, { toJSON: (key) => key }, 'text', ...LOSSY])
    assert.equal(jsonOfEach([{ a: 1 }, odd, { b: 2 }]), undefined);
});

test('the copy that passes between functions is what parsing would give, and shares nothing', () => {
  holds([values], (list) => {
    const [copy, json] = [jsonCopyOf(list), JSON.stringify(list)];
    if (copy === undefined) return assert.match(json, /"__proto__"/);
    assert.deepEqual(copy, JSON.parse(json));
    copy.forEach((item, index) => assert.notEqual(item, list[index]));
  });
  for (const odd of [{ at: new Date(0) }, { a: undefined }, ...LOSSY])
    assert.equal(jsonCopyOf(odd), undefined);
});

test('text follows a change to the bytes of its payload', () => {
  const { payloads } = frameOf([{ payload: 'one' }, { payload: 'two' }]);
  assert.equal(payloads.sharedTextAt(0), 'one');
  payloads.bytesAt(1).write('TWO');
  assert.equal(payloads.sharedTextAt(1), 'TWO');
});
