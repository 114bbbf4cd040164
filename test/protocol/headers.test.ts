import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { FrameBuilder } from '../../engine/frame/frame-builder.js';
import { Frame } from '../../engine/frame/frame.js';
import { headersAsJson } from '../../engine/frame/header-shape.js';
import { encodedHeadersOf } from '../../engine/protocol/encoding/values.js';
import { frameOf } from '../frame/frame-of.js';
import { holds, longList } from '../helpers/property.js';

const AWKWARD = ['', 'a', 'b', '7', '"', '\\', '\n', 'é€😀', '\ud800', '__proto__', 'x'.repeat(300)];
const text = fc.oneof({ arbitrary: fc.constantFrom(...AWKWARD), weight: 4 }, fc.string({ unit: 'binary' }));

const seriesOfHeaders = longList(
  fc.array(fc.tuple(text, text), { maxLength: 3 }).map((entries) => Object.fromEntries(entries)),
  60,
).filter((series) => series.length > 0);

const frameWith = (series) => frameOf(series.map((headers) => ({ headers: encodedHeadersOf(headers) })));

function assertHolds(frame, series) {
  series.forEach((headers, row) => {
    const entries = Object.entries(headers);
    assert.deepEqual(Object.entries(frame.headersAt(row)), entries);
    assert.equal(frame.headers.jsonAt(row), entries.length > 0 ? JSON.stringify(headers) : '');
    for (const [name, value] of entries) assert.equal(frame.headers.valueAt(row, name), value);
    assert.equal(frame.headers.valueAt(row, 'no such header'), undefined);
    assert.ok(frame.frameBytesAt(row) >= 0);
  });
  assert.equal(frame.messageBytesBefore(series.length), frame.messageBytes);
  assert.equal(frame.frameBytesBefore(series.length), frame.sizeBytes);
}

test('each message gets back its own headers in their order, whatever shares its frame', () => {
  holds([seriesOfHeaders], (series) => assertHolds(frameWith(series), series));
});

test('a copy of some rows has their headers', () => {
  holds([seriesOfHeaders], (series) => {
    const [source, builder] = [frameWith(series), new FrameBuilder()];
    for (let row = 0; row < series.length; row += 2) builder.addCopyOf(source, row);
    assertHolds(
      new Frame(builder.finish()),
      series.filter((_, row) => row % 2 === 0),
    );
  });
});

test('a frame takes any number of different names, and a message any number of headers', () => {
  const series = Array.from({ length: 3000 }, (_, row) => ({ shared: '', [`own-${row}`]: String(row) }));
  series.push(Object.assign({}, ...series.slice(0, 100)));
  assertHolds(frameWith(series), series);
});

test('names that messages share are stored once, and count in the size of each', () => {
  const headers = { 'a-rather-long-name-of-a-header': 'x' };
  const frame = frameWith(Array(1000).fill(headers));
  assert.equal(frame.messageBytes, 1000 * JSON.stringify(headers).length);
  assert.ok(frame.sizeBytes < 11_000);
});

test('inherited properties are not headers', () => {
  const base = Object.assign(Object.create(null), { inherited: 'a' });
  assert.equal(
    headersAsJson(encodedHeadersOf(Object.assign(Object.create(base), { own: 'b' }))),
    '{"own":"b"}',
  );
});
