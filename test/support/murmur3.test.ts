import assert from 'node:assert/strict';
import { test } from 'node:test';
import { murmur3 } from '../../engine/support/murmur3.js';

const VECTORS = [
  ['', 0, 0],
  ['', 1, 0x514e28b7],
  ['', 0xffffffff, 0x81f16f39],
  ['\0\0\0\0', 0, 0x2362f9de],
  ['a', 0x9747b28c, 0x7fa09ea6],
  ['ab', 0x9747b28c, 0x74875592],
  ['abc', 0x9747b28c, 0xc84a62dd],
  ['abcd', 0x9747b28c, 0xf0478627],
  ['Hello, world!', 0x9747b28c, 0x24884cba],
  ['ππππππππ', 0x9747b28c, 0xd58063c1],
  ['The quick brown fox jumps over the lazy dog', 0x9747b28c, 0x2fa826cd],
  ['a', 31, 3387765255],
];

test('murmur3 gives the known hashes, wherever the bytes lie', () => {
  for (const [text, seed, expected] of VECTORS) {
    for (const margin of ['', 'xyz']) {
      const bytes = Buffer.from(margin + text + margin);
      assert.equal(murmur3(bytes, margin.length, bytes.length - margin.length, seed) >>> 0, expected, text);
    }
  }
});
