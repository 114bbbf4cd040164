import assert from 'node:assert/strict';
import type { StepStats } from 'ringstation';

/** Fails unless there is one function or sink, and it has passed on all `count` messages. */
export function assertAllPassed(steps: StepStats[], count: number): void {
  assert.deepEqual(
    steps.map(({ processed, skipped, failed, lag }) => ({ processed, skipped, failed, lag })),
    [{ processed: count, skipped: 0, failed: 0, lag: 0 }],
  );
}

const BYTES_A_ROUND = 50_000_000;

/** A step starts anew in each round. Rounds sized by time would shrink until they measured only that start. */
export const messagesThroughStep = (sizeBytes: number): number => Math.ceil(BYTES_A_ROUND / sizeBytes);
