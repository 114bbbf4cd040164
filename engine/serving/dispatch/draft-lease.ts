import type { Lane } from '../../group/lane.js';
import type { TakeLimits } from '../../group/queue.js';
import { forEachRange, headOf, type Run, sequenceAt } from '../../group/run.js';
import { firstIndexWhere } from '../../support/collections.js';
import type { LeaseSpan } from '../lease-terms.js';
import type { LeaseSource } from './dispatched-group.js';

export interface LeaseDraft {
  run: Run;
  spans: LeaseSpan[];
  sizeBytes: number;
  alone: boolean;
  charged: Map<number, number> | undefined;
}

/** A guess at how much larger a block is once it is inflated. */
const INFLATION = 4;

/**
 * Takes the next run from a lane, and finds where its messages are stored. The run is cut short at a suspect,
 * and at `maxBytes` to the length that `keep` chooses from those that fit.
 */
export function draftLease(
  lane: Lane,
  log: LeaseSource,
  limits: TakeLimits,
  maxBytes: number,
  keep: (fitting: number) => number,
): LeaseDraft | undefined {
  const taken = lane.take(limits);
  if (taken.count === 0) return undefined;
  let count = 0;
  try {
    const { charged, firstSuspect } = failuresIn(lane, taken);
    const limit = Math.min(taken.count, Math.max(1, firstSuspect));
    const spans: LeaseSpan[] = [];
    let covered = 0;
    let wanted = limit;
    let sizeBytes = 0;
    while (covered < wanted) {
      const from = sequenceAt(taken, covered);
      const span = log.spanFor(from, taken.sequences ? from + 1 : taken.first + wanted);
      spans.push(span);
      const wasUnderLimit = sizeBytes < maxBytes;
      sizeBytes += span.sizeBytes * (span.compressed ? INFLATION : 1);
      covered = firstIndexWhere(taken.count, (index) => sequenceAt(taken, index) >= span.to);
      if (wasUnderLimit && sizeBytes >= maxBytes && covered < limit) wanted = Math.min(limit, keep(covered));
    }
    count = wanted;
    return {
      run: count < taken.count ? headOf(taken, count) : taken,
      spans,
      sizeBytes,
      alone: firstSuspect === 0,
      charged,
    };
  } finally {
    forEachRange(taken, count, taken.count, (from, to) => lane.giveBack(from, to));
  }
}

function failuresIn({ progress }: Lane, run: Run): Pick<LeaseDraft, 'charged'> & { firstSuspect: number } {
  let charged: LeaseDraft['charged'];
  let firstSuspect = Infinity;
  let index = 0;
  if (progress.failed.size === 0) return { charged, firstSuspect };
  forEachRange(run, 0, run.count, (from, to) => {
    for (const [failedFrom, failedTo] of progress.failed.within(from, to)) {
      for (let sequence = failedFrom; sequence < failedTo; sequence++) {
        const { deliveries, suspect } = progress.failureOf(sequence)!;
        (charged ??= new Map()).set(index + sequence - from, deliveries);
        if (suspect) firstSuspect = Math.min(firstSuspect, index + sequence - from);
      }
    }
    index += to - from;
  });
  return { charged, firstSuspect };
}
