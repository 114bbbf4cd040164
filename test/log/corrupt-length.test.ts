import assert from 'node:assert/strict';
import { test } from 'node:test';
import { packBlock, unpackBlock } from '../../engine/log/block.js';
import { tempDir } from '../helpers/broker.js';
import { editFile } from './stored.js';
import { openLog } from './test-log.js';

const CLAIMED_BYTES = 2 ** 30;

/** The most bytes that `act` asks for at once. */
function largestAllocationOf(t, act) {
  const spies = [
    ...['alloc', 'allocUnsafe', 'allocUnsafeSlow'].map((name) => t.mock.method(Buffer, name)),
    ...['ArrayBuffer', 'Uint8Array'].map((name) => t.mock.method(globalThis, name)),
  ];
  let sizes;
  try {
    act();
    sizes = spies.flatMap(({ mock }) => mock.calls.map((call) => call.arguments[0]));
  } finally {
    t.mock.restoreAll();
  }
  return Math.max(0, ...sizes.filter((size) => typeof size === 'number'));
}

for (const segment of ['sealed', 'last']) {
  test(`fault: Corrupt length: that of a frame in a ${segment} segment is refused before anything is allocated`, (t) => {
    const directory = tempDir(t);
    const { log, confirm } = openLog(t, directory);
    confirm('first');
    const { path, sizeBytes: frameAt } = log.file;
    confirm('second');
    if (segment === 'sealed') log.seal();
    log.close();
    editFile(path, (bytes) => bytes.writeUInt32LE(CLAIMED_BYTES, frameAt + 4));

    const largest = largestAllocationOf(t, () =>
      assert.throws(() => openLog(t, directory).texts(), { code: 'CORRUPT_DATA' }),
    );
    assert.ok(largest > 0 && largest < 2 ** 21, `${largest} bytes`);
  });
}

for (const [field, offset] of Object.entries({ 'a compressed block': 4, "a block's frames": 8 })) {
  test(`fault: Corrupt length: that of ${field} is refused before anything is allocated`, (t) => {
    const block = packBlock(Buffer.alloc(1000));
    assert.ok(largestAllocationOf(t, () => unpackBlock(block, 0)) >= 1000);
    block.writeUInt32LE(CLAIMED_BYTES, offset);
    assert.equal(
      largestAllocationOf(t, () => assert.equal(unpackBlock(block, 0), undefined)),
      0,
    );
  });
}
