import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RESERVED, RingLayout } from '../../engine/ring/layout.js';
import { RingProducer } from '../../engine/ring/producer.js';
import { smallRing } from './small-ring.js';

test('a ring full of bytes refuses a reservation until a record is released', () => {
  const { producer, drainer, write } = smallRing();
  write(2048, 1);
  write(2048, 2);
  assert.equal(producer.reserve(8), undefined);
  drainer.release();
  assert.deepEqual(producer.reserve(2048), { index: 2, end: 6144, offset: 0 });
});

test('a ring full of small records refuses a reservation until one is released', () => {
  const { producer, drainer, write } = smallRing();
  for (let record = 0; record < 7; record++) write(8, record);
  assert.equal(producer.reserve(8), undefined);
  drainer.release();
  assert.deepEqual(producer.reserve(8), { index: 7, end: 64, offset: 56 });
});

test('the largest record fits an empty ring, in one piece, wherever the last one ended', () => {
  for (let origin = 2 ** 32 - 4096; origin < 2 ** 32; origin += 8) {
    const { producer, drainer, write } = smallRing(origin);
    write(producer.maxRecordBytes, 7);
    const position = origin + 2048 > 2 ** 32 ? 2 ** 32 : origin;
    assert.deepEqual(drainer.peek(), { owner: 1, position, bytes: Buffer.alloc(2048, 7) });
  }
});

test('an open reservation hides later records, and its commit says that they wait', () => {
  const { memory, drainer, write } = smallRing();
  const slow = new RingProducer(memory, 4095);
  const reservation = slow.reserve(16);
  assert.equal(write(8, 2), false);
  assert.equal(drainer.peek(), undefined);
  assert.equal(drainer.blockedBy, 4095);

  assert.equal(slow.commit(reservation, Buffer.alloc(16, 1)), true);
  assert.equal(drainer.blockedBy, undefined);
  assert.deepEqual(drainer.peek(), { owner: 4095, position: 0, bytes: Buffer.alloc(16, 1) });
});

for (const first of ['producer', 'drainer']) {
  test(`guarantee 8: the ${first} gets past a reservation whose owner died before it moved the head`, () => {
    const { memory, drainer, write } = smallRing();
    const ring = new RingLayout(memory);
    ring.store(0, ring.describe(0, 64, 9, RESERVED));
    assert.equal(drainer.holdsRecordOf(9), true);

    if (first === 'producer') write(8, 5);
    drainer.release();
    if (first === 'drainer') write(8, 5);
    assert.equal(drainer.holdsRecordOf(9), false);
    assert.deepEqual(drainer.peek(), { owner: 1, position: 64, bytes: Buffer.alloc(8, 5) });
  });
}

test('one producer gets the bell for each sleep, and the drainer does not sleep on a committed record', () => {
  const { producer, drainer, write } = smallRing();
  write(8, 1);
  assert.deepEqual([producer.takeBell(), producer.takeBell()], [true, false]);
  assert.equal(drainer.sleep(), false);
  drainer.release();
  assert.equal(drainer.sleep(), true);
  assert.deepEqual([producer.takeBell(), producer.takeBell()], [true, false]);
});
