import assert from 'node:assert/strict';
import { RangeSet } from '../../engine/support/range-set.js';
import { belongsTo, isVolatile, keyOf, OBSERVERS, STREAMS } from './app/workload.js';

const mapEach = (object, create) =>
  Object.fromEntries(Object.keys(object).map((name) => [name, create(name)]));

/** What one group has had of one stream. */
class Receipts {
  handled = new RangeSet();
  /** Handled by the process that is running. */
  recent = new RangeSet();
  /** Handled by a process that was then killed, so each may come once more. */
  excused = new RangeSet();
  lastOfKey = new Map();
}

/**
 * Follows an app's reports through all its restarts, and throws at the first broken guarantee. It holds ranges,
 * and joins them whenever the app has drained, so its memory does not grow with the run.
 */
export class Audit {
  counts = { confirmed: 0, handled: 0, redelivered: 0 };
  /** `stored` has what was confirmed or seen since the last drain. */
  #streams = mapEach(STREAMS, () => ({ sentEnd: 0, confirmedEnd: 0, stored: new RangeSet() }));
  #receipts = mapEach(OBSERVERS, () => mapEach(STREAMS, () => new Receipts()));
  #sequences = mapEach(OBSERVERS, () => new Map());

  /** Where each stream goes on after a restart. One with ids sends again what was not confirmed. */
  get nextNumbers() {
    return mapEach(
      STREAMS,
      (stream) => this.#streams[stream][STREAMS[stream].hasIds ? 'confirmedEnd' : 'sentEnd'],
    );
  }

  sent(stream, end) {
    this.#streams[stream].sentEnd = Math.max(this.#streams[stream].sentEnd, end);
  }

  confirmed(stream, from, to) {
    this.#streams[stream].stored.add(from, to);
    this.#streams[stream].confirmedEnd = to;
    this.counts.confirmed += to - from;
  }

  garbled(observer, partition, sequence) {
    assert.fail(`"${observer}" got a garbled message at ${partition}:${sequence}`);
  }

  handled(observer, partition, sequence, stream, number) {
    const check = (holds, problem) =>
      holds || assert.fail(`"${observer}" got ${stream}/${number} at ${partition}:${sequence}, ${problem}`);
    check(
      number < this.#streams[stream].sentEnd && belongsTo(observer, stream, number),
      'which was not sent there',
    );

    const receipts = this.#receipts[observer][stream];
    const sequences = this.#sequences[observer];
    if (!sequences.has(partition)) sequences.set(partition, new RangeSet());
    const isNewSequence = sequences.get(partition).add(sequence, sequence + 1) > 0;
    if (receipts.handled.add(number, number + 1) > 0) {
      check(isNewSequence, 'a sequence that another message had');
      check(this.#keepsOrder(observer, stream, number), 'after a later one');
      // A message that nobody confirmed may be lost, but not once any group has seen it.
      this.#streams[stream].stored.add(number, number + 1);
      this.counts.handled++;
    } else {
      check(!isNewSequence, 'so it is stored twice');
      check(receipts.excused.remove(number, number + 1) > 0, 'again, with no crash to explain it');
      this.counts.redelivered++;
    }
    receipts.recent.add(number, number + 1);
  }

  /** The app sends nothing, and says that every group has had all that there is. */
  drained() {
    for (const [stream, end] of Object.entries(this.nextNumbers)) {
      const { stored } = this.#streams[stream];
      for (const observer of Object.keys(OBSERVERS)) {
        const receipts = this.#receipts[observer][stream];
        for (const [from, to] of stored) {
          for (let number = from; number < to; number++) {
            if (belongsTo(observer, stream, number) && !receipts.handled.has(number))
              assert.fail(`"${observer}" never got ${stream}/${number}`);
          }
        }
        receipts.handled.add(0, end);
        // An ack that a drain has seen may still be unsaved, so the recent ones stay excusable.
        receipts.recent = spanOf(receipts.recent);
        receipts.excused = new RangeSet();
      }
      stored.remove(0, Infinity);
    }
    for (const sequences of Object.values(this.#sequences))
      for (const [partition, seen] of sequences) sequences.set(partition, spanOf(seen));
  }

  ended({ wasKilled }) {
    for (const receipts of Object.values(this.#receipts).flatMap(Object.values)) {
      if (wasKilled) for (const [from, to] of receipts.recent) receipts.excused.add(from, to);
      receipts.recent = new RangeSet();
    }
    // A memory station loses its messages, and starts again at sequence 1.
    this.#sequences.memory.clear();
    for (const [stream, state] of Object.entries(this.#streams))
      if (isVolatile(stream)) state.stored = new RangeSet();
  }

  #keepsOrder(observer, stream, number) {
    const { ordered } = OBSERVERS[observer];
    const key = keyOf(stream, number);
    if (!ordered || STREAMS[stream].isDelayed || (ordered === 'key' && !key)) return true;
    const { lastOfKey } = this.#receipts[observer][stream];
    const last = lastOfKey.get(key) ?? -1;
    lastOfKey.set(key, number);
    return number > last;
  }
}

/** One range from the least to the greatest. */
function spanOf(set) {
  const ranges = [...set];
  return new RangeSet(ranges.length > 0 ? [[ranges[0][0], ranges.at(-1)[1]]] : []);
}
