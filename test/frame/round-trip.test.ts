import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { flagsOf, HAS_IDS, HAS_STAMPS, IS_DELAYED } from '../../engine/frame/envelope.js';
import { FrameBuilder, markerFrame, ownsMemory } from '../../engine/frame/frame-builder.js';
import { Frame, framesIn } from '../../engine/frame/frame.js';
import { holds, longList } from '../helpers/property.js';
import { frameOf } from './frame-of.js';

/** Characters of every UTF-8 length, a byte order mark, and the halves of a surrogate pair. */
const AWKWARD = fc.constantFrom('a', '\0', 'é', '€', '😀', '\uFEFF', '\uD83D', '\uDE00');
const text = fc.oneof(fc.constant(''), fc.string(), fc.string({ unit: AWKWARD }));
const payload = fc.oneof(text, fc.uint8Array());
const sparseRow = fc.oneof(
  fc.record({ payload }),
  fc.record({ payload, key: text, keyHash: fc.integer(), headers: text, id: text }, { requiredKeys: [] }),
);
const rowLists = longList(sparseRow, 20).filter((rows) => rows.length > 0);

const COLUMNS = { payloads: 'payload', keys: 'key', headers: 'headers', ids: 'id' };

function assertHolds(frame, rows) {
  assert.equal(frame.count, rows.length);
  assert.equal(frame.sizeBytes % 8, 0);
  let messageBytes = 0;
  rows.forEach((row, index) => {
    assert.equal(frame.messageBytesBefore(index), messageBytes);
    for (const [column, field] of Object.entries(COLUMNS)) {
      const expected = Buffer.from(row[field] ?? '');
      assert.deepEqual(
        (column === 'headers' ? frame.headers.json : frame[column])?.bytesAt(index) ?? Buffer.alloc(0),
        expected,
      );
      messageBytes += expected.length;
    }
    if (row.key) assert.equal(frame.keyHashes[index], row.keyHash ?? 0);
  });
  assert.equal(frame.messageBytes, messageBytes);
  assert.equal(flagsOf(frame.bytes), rows.some(({ id }) => id) ? HAS_IDS : 0);
}

test('frames from one builder give back exactly their own rows', () => {
  const builder = new FrameBuilder();
  holds([rowLists], (rows) => assertHolds(frameOf(rows, builder), rows), 400);
});

test('a copy of some rows equals those rows', () => {
  holds([rowLists], (rows) => {
    const source = frameOf(rows);
    const builder = new FrameBuilder();
    for (let row = 0; row < rows.length; row += 2) builder.addCopyOf(source, row);
    assertHolds(
      new Frame(builder.finish()),
      rows.filter((_, row) => row % 2 === 0),
    );
  });
});

test('a frame of only empty messages keeps their count', () => {
  const rows = [{ payload: '' }, { payload: new Uint8Array(0) }, {}];
  assertHolds(frameOf(rows), rows);
});

test('delays and stamps come back exactly', () => {
  const stamps = [{ source: 'letters/é', timeMs: 1.5, sequence: 2 ** 53 - 1 }];
  const frame = frameOf([{ delayMs: 0.25 }, { delayMs: 2 ** 40 }], new FrameBuilder(), stamps);
  assert.deepEqual([...frame.delaysMs], [0.25, 2 ** 40]);
  assert.deepEqual(frame.stamps, stamps);
  assert.equal(flagsOf(frame.bytes), IS_DELAYED | HAS_STAMPS);
});

test('a payload is copied when it is added', () => {
  const [builder, bytes] = [new FrameBuilder(), Buffer.from('original')];
  builder.add(bytes, undefined);
  bytes.fill(0);
  assert.equal(new Frame(builder.finish()).payloads.textAt(0), 'original');
});

test('a large frame has memory of its own, which later frames leave alone', () => {
  const [builder, large] = [new FrameBuilder(), '€'.repeat(200_000)];
  builder.add(large, undefined);
  const bytes = builder.finish();
  frameOf([{ payload: 'later' }], builder);
  assert.equal(ownsMemory(bytes), true);
  assert.equal(new Frame(bytes).payloads.textAt(0), large);
});

test('a marker leaves the frame at hand alone, and is passed over by readers', () => {
  const builder = new FrameBuilder();
  builder.add('message', undefined);
  const bytes = builder.finish();
  const marker = markerFrame([{ source: 'reserved', timeMs: 0, sequence: 1 }]);
  assert.deepEqual(
    framesIn(Buffer.concat([marker, bytes, marker])).map((frame) => frame.payloads.textAt(0)),
    ['message'],
  );
});
