import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

const root = join(import.meta.dirname, '../..');
const read = (...path) => readFileSync(join(root, ...path), 'utf8');
const numbersIn = (text, pattern) => new Set(Array.from(text.matchAll(pattern), ([, number]) => number));

test('the guarantees in the manual are exactly those that tests are named for', () => {
  const tests = readdirSync(join(root, 'test'), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.test.ts'))
    .map((file) => read('test', file));
  const promised = numbersIn(read('docs/guarantees.md'), /^(\d+)\. /gm);
  assert.notEqual(promised.size, 0);
  assert.deepEqual(numbersIn(tests.join(), /['"`]guarantee (\d+): /g), promised);
});
