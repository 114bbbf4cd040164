import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { Lane } from '../../../engine/broker/groups/lanes/lane.js';
import { Progress } from '../../../engine/broker/groups/lanes/progress.js';
import { sequenceAt } from '../../../engine/protocol/run.js';
import { frameOf } from '../../frame/frame-of.js';
import { holds, integersIn, longList } from '../../helpers/property.js';
import { memorySection } from './memory-section.js';

const HOUR_MS = 3_600_000;

/** Drives a lane, and checks it against a record of where each message is. Key 0 means none. */
class CheckedLane {
  section = memorySection();
  leased = new Set();
  resting = new Set();
  settled = new Set();

  constructor(ordering, keys) {
    this.ordering = ordering;
    this.keys = keys;
    this.all = integersIn([[1, keys.length + 1]]);
    this.frame = frameOf(keys.map((key) => (key === 0 ? {} : { key: `key ${key}`, keyHash: key })));
    this.restart();
  }

  restart() {
    this.section.save();
    const progress = new Progress(this.section, 'key');
    this.lane = new Lane(progress, {
      ordering: this.ordering,
      frameAt: () => this.frame,
      changed: () => (this.hasChanged = true),
      missed: (count) => (this.missed += count),
    });
    this.leased.clear();
    // A retry that was delivered, or woken ahead of its time, rests again until its saved time.
    this.resting = new Set(integersIn(progress.failed));
  }

  take(number, serial = number % 2 === 0) {
    const max = 1 + (number % 5);
    const free = this.all.filter((sequence) => this.#isFree(sequence));
    const run = this.lane.take({ max, maxFresh: Infinity, end: this.keys.length + 1, serial });
    const taken = Array.from({ length: run.count }, (_, index) => sequenceAt(run, index));
    if (this.ordering === 'key') this.#checkKeyOrder(taken, free, max, serial);
    else {
      const isHeldUp = this.ordering === 'partition' && this.leased.size + this.resting.size > 0;
      assert.deepEqual(taken, isHeldUp ? [] : free.slice(0, max));
    }
    for (const sequence of taken) this.leased.add(sequence);
  }

  settle(number) {
    this.#resolve(number, (sequence) => {
      this.lane.settle(sequence, sequence + 1);
      this.settled.add(sequence);
    });
  }

  giveBack(number) {
    this.#resolve(number, (sequence) => {
      this.lane.giveBack(sequence, sequence + 1);
      assert.equal(this.missed, Number(this.settled.has(sequence)));
    });
  }

  postpone(number) {
    this.#resolve(number, (sequence) => {
      this.lane.postpone(sequence, 1, HOUR_MS, false);
      assert.equal(this.missed, Number(this.settled.has(sequence)));
      if (!this.settled.has(sequence)) this.resting.add(sequence);
    });
  }

  wake() {
    this.lane.wake(Number.MAX_VALUE);
    this.resting.clear();
  }

  forget(number) {
    const gone = this.all.slice(number % this.all.length).slice(0, 3);
    const waiting = gone.filter((sequence) => !this.settled.has(sequence) && !this.leased.has(sequence));
    assert.equal(this.lane.forget(gone[0], gone.at(-1) + 1), waiting.length);
    for (const sequence of gone) {
      this.settled.add(sequence);
      this.resting.delete(sequence);
    }
  }

  /** Whatever has happened, the rest can be delivered and nothing is left behind. */
  finish() {
    this.wake();
    do {
      while (this.leased.size > 0) this.settle(0);
      this.take(3);
    } while (this.leased.size > 0);
    assert.deepEqual(this.settled, new Set(this.all));
    const { progress, leasedCount, pendingCount } = this.lane;
    assert.deepEqual([progress.floor, leasedCount, pendingCount], [this.all.length + 1, 0, 0]);
  }

  #isFree(sequence) {
    return ![this.settled, this.leased, this.resting].some((place) => place.has(sequence));
  }

  #checkKeyOrder(taken, free, max, serial) {
    const chainOf = (sequence) => {
      const key = this.keys[sequence - 1];
      const chain = key === 0 ? [sequence] : this.all.filter((other) => this.keys[other - 1] === key);
      return chain.filter((other) => !this.settled.has(other) || this.leased.has(other));
    };
    for (const sequence of taken) {
      const chain = chainOf(sequence);
      assert.ok(free.includes(sequence), `${sequence} was not waiting`);
      assert.ok(!chain.some((other) => this.leased.has(other)), `${sequence} overlaps another of its key`);
      const overtaken = chain.filter((other) => other < sequence && !(serial && taken.includes(other)));
      assert.deepEqual(overtaken, []);
    }
    assert.ok(taken.length <= max && new Set(taken).size === taken.length);
    if (taken.length === max) return;
    const isUnhindered = (sequence) =>
      chainOf(sequence)[0] === sequence && chainOf(sequence).every((other) => free.includes(other));
    assert.deepEqual(
      free.filter((sequence) => isUnhindered(sequence) && !taken.includes(sequence)),
      [],
    );
  }

  #resolve(number, resolve) {
    const sequence = [...this.leased][number % this.leased.size];
    if (!this.leased.delete(sequence)) return;
    [this.missed, this.hasChanged] = [0, false];
    resolve(sequence);
    assert.ok(this.hasChanged, 'the station is not told to look again');
  }
}

const keys = fc.array(fc.nat(3), { minLength: 1, maxLength: 30, size: 'max' });
const action = fc.oneof(
  { arbitrary: fc.constantFrom('take', 'settle', 'giveBack', 'postpone'), weight: 5 },
  fc.constantFrom('wake', 'forget', 'restart'),
);

for (const [ordering, promise] of [
  [false, 'the lowest waiting messages'],
  ['partition', 'one run at a time, and nothing past a retry'],
  ['key', "each key's messages in order while other keys go on"],
]) {
  test(`through retries, expiry and restarts, a lane gives out ${promise}`, () => {
    const check = (keysOfMessages, steps) => {
      const checked = new CheckedLane(ordering, keysOfMessages);
      for (const [name, number] of steps) checked[name](number);
      checked.finish();
    };
    holds([keys, longList(fc.tuple(action, fc.nat(99)), 80)], check, 300);
  });
}

for (const ordering of [false, 'key']) {
  test(`a lane that may take up nothing new still gives out retries (ordered: ${ordering})`, () => {
    const { lane } = new CheckedLane(ordering, [1, 2, 3]);
    const take = (maxFresh) => lane.take({ max: 10, maxFresh, end: 4, serial: false });
    assert.deepEqual(take(2), { first: 1, count: 2, sequences: undefined });
    lane.postpone(2, 1, 0, false);
    assert.deepEqual(take(0), { first: 2, count: 1, sequences: undefined });
    assert.equal(take(0).count, 0);
  });
}

test('a lane refuses to settle or take back a message that is not leased', () => {
  const { lane } = new CheckedLane(false, [1, 2]);
  lane.take({ max: 1, maxFresh: 1, end: 3, serial: false });
  lane.settle(1, 2);
  assert.throws(() => lane.settle(1, 2), { code: 'INTERNAL' });
  assert.throws(() => lane.giveBack(2, 3), { code: 'INTERNAL' });
});
