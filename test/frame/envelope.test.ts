import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checksumFrame, isIntact, logIdOf } from '../../engine/frame/envelope.js';
import { frameOf } from './frame-of.js';

const { bytes } = frameOf([{ payload: 'first', key: 'key' }, { payload: 'second' }]);
const logId = logIdOf(bytes);
checksumFrame(bytes);

test('a frame is intact only in its own log', () => {
  assert.equal(isIntact(bytes, 0, logId), true);
  assert.equal(isIntact(bytes, 0, logId + 1), false);
});

test('every flipped bit is noticed', () => {
  for (let bit = 0; bit < 8 * bytes.length; bit++) {
    const damaged = Buffer.concat([bytes, bytes]);
    damaged[bit >> 3] ^= 1 << (bit & 7);
    assert.equal(isIntact(damaged, 0, logId), false, `bit ${bit}`);
    assert.equal(isIntact(damaged, bytes.length, logId), true);
  }
});

test('a frame that is cut short anywhere is not intact', () => {
  for (let length = 0; length < bytes.length; length++) {
    assert.equal(isIntact(bytes.subarray(0, length), 0, logId), false, `${length} bytes`);
  }
});
