import type { SegmentSummary } from './segment-index.js';

/** Stored times stand still through a step back of up to this much. */
const TOLERANCE_MS = 5000;

/** Gives the time that counts for a frame of the segment at `index`. */
export type TimeCorrection = (index: number, timeMs: number) => number;

const UNCORRECTED: TimeCorrection = (_, timeMs) => timeMs;

/**
 * The times of a log. Searches by time need them to rise, and a wall clock can be wrong and then be corrected. So
 * times rise within a segment, a larger step back starts a new one, and searches see corrected times.
 */
export class Timeline {
  /** The time of the last frame, or of the last step back. */
  lastTimeMs = 0;
  nowMs = (): number => Date.now();
  #hasSteps = false;

  /** `markedMs` is the time of the last segment's last marker. */
  recover(summaries: SegmentSummary[], markedMs: number): void {
    this.lastTimeMs = Math.max(summaries.at(-1)?.lastTimeMs ?? 0, markedMs);
    let latestMs = 0;
    for (const { firstTimeMs, lastTimeMs } of summaries) {
      this.#hasSteps ||= firstTimeMs < latestMs || lastTimeMs > this.lastTimeMs;
      latestMs = Math.max(latestMs, lastTimeMs);
    }
  }

  isInFuture(timeMs: number): boolean {
    return timeMs > this.nowMs() + TOLERANCE_MS;
  }

  /** If `startSegment` throws, nothing has changed. */
  stepBack(startSegment: () => void): void {
    const { lastTimeMs } = this;
    this.lastTimeMs = this.nowMs();
    try {
      startSegment();
    } catch (error) {
      this.lastTimeMs = lastTimeMs;
      throw error;
    }
    this.#hasSteps = true;
  }

  /**
   * Only the present clock says which side of a step was wrong. A segment that reaches into the future is no
   * newer than what follows it. Any other is believed, and what follows it is no older.
   */
  correctionOf(segments: readonly { summary: SegmentSummary }[]): TimeCorrection {
    if (!this.#hasSteps && !this.isInFuture(this.lastTimeMs)) return UNCORRECTED;
    const ceilingsMs: number[] = [];
    let nextMs = Math.min(this.lastTimeMs, this.nowMs());
    for (let index = segments.length - 1; index >= 0; index--) {
      const { firstTimeMs, lastTimeMs } = segments[index]!.summary;
      ceilingsMs[index] = this.isInFuture(lastTimeMs) ? nextMs : Infinity;
      nextMs = Math.min(nextMs, firstTimeMs);
    }
    const floorsMs = [0];
    const corrected: TimeCorrection = (index, timeMs) =>
      timeMs === Infinity ? timeMs : Math.max(floorsMs[index]!, Math.min(timeMs, ceilingsMs[index]!));
    segments.forEach(({ summary }, index) => floorsMs.push(corrected(index, summary.lastTimeMs)));
    return corrected;
  }
}
