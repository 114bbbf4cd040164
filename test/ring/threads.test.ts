import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { RingDrainer } from '../../engine/ring/drainer.js';
import { RingLayout, TAIL } from '../../engine/ring/layout.js';
import { recordOf } from './fixtures/records.js';
import { startWorker } from './start-worker.js';

const PRODUCERS = 3;
const READERS = 2;
const EACH = 8000;
const TOTAL = PRODUCERS * EACH;

/** Drains as the writer does: only when a producer rings, so a lost wake-up hangs the test. */
async function runRing(t, capacityBytes, origin) {
  const memory = RingLayout.allocate(capacityBytes, origin);
  const { words } = new RingLayout(memory);
  const drainer = new RingDrainer(memory);
  const places = new Float64Array(new SharedArrayBuffer(3 * 8 * TOTAL));
  const drained = new Int32Array(new SharedArrayBuffer(4));
  const readers = Array.from({ length: READERS }, () =>
    startWorker(t, 'ring-reader.js', { memory, places, drained, total: TOTAL }),
  );
  await Promise.all(readers.map((reader) => once(reader, 'message')));
  const tallies = Promise.all(readers.map(async (reader) => (await once(reader, 'message'))[0]));

  const counts = Array.from({ length: PRODUCERS }, () => 0);
  const take = ({ owner, position, bytes }) => {
    assert.ok(recordOf(owner, counts[owner]).equals(bytes), `record ${counts[owner]} of producer ${owner}`);
    places.set([position, owner, counts[owner]++], 3 * drained[0]);
    Atomics.add(drained, 0, 1);
    Atomics.notify(drained, 0);
    drainer.release();
    Atomics.notify(words, TAIL);
  };
  await new Promise((resolve) => {
    const drain = () => {
      do for (let record; (record = drainer.peek());) take(record);
      while (!drainer.sleep());
      if (drained[0] === TOTAL) resolve();
    };
    for (let owner = 0; owner < PRODUCERS; owner++) {
      startWorker(t, 'ring-producer.js', { memory, owner, count: EACH }).on('message', drain);
    }
  });
  return { counts, drainer, tallies: await tallies };
}

for (const [capacityBytes, boundary] of [
  [2048, 32],
  [8192, 31],
  [8192, 32],
]) {
  test(`guarantee 11: threads on a ring of ${capacityBytes} bytes lose, double, tear and reorder nothing across 2^${boundary}`, async (t) => {
    const { counts, drainer, tallies } = await runRing(t, capacityBytes, 2 ** boundary - 4000);

    assert.deepEqual(counts, [EACH, EACH, EACH]);
    assert.equal(drainer.peek(), undefined);
    assert.ok(drainer.released > 2 ** boundary + 100 * capacityBytes);
    for (const tally of tallies) assert.deepEqual(tally, { wrong: 0, oldest: 'lapped', newest: 'whole' });
  });
}
