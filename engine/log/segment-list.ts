import assert from 'node:assert';
import { type Frame, framesIn } from '../frame/frame.js';
import { firstIndexWhere } from '../support/collections.js';
import type { Mark } from './segment-index.js';
import type { Segment } from './segment.js';
import { type Span, verifySpan } from './span.js';
import { Timeline } from './timeline.js';

const MAX_LOADED_INDEXES = 8;

/** A log's segments in order, and the searches over them. */
export class SegmentList {
  readonly all: Segment[];
  readonly timeline = new Timeline();
  /** Changes whenever a span handed out before may have become unreadable. */
  version = 0;
  /** As of the search that is under way. */
  #correctTime = this.timeline.correctionOf([]);
  /** What all the segments before each one add up to. */
  #totalsBefore: { messageBytes: number; frameBytes: number }[] = [];
  #loaded: Segment[] = [];
  #lastRead: { segment: Segment; span: Span; frames: Frame[] } | undefined;

  constructor(segments: Segment[]) {
    this.all = segments;
  }

  get endMark(): Mark {
    const last = this.all.at(-1)?.summary;
    if (!last) return { sequence: 1, timeMs: Infinity, messageBytes: 0, frameBytes: 0 };
    const { messageBytes, frameBytes } = last;
    return this.#inLog(this.all.length - 1, {
      sequence: last.end,
      timeMs: Infinity,
      messageBytes,
      frameBytes,
    });
  }

  push(segment: Segment): void {
    const sealed = this.all.at(-1);
    this.all.push(segment);
    if (sealed) this.#use(sealed);
  }

  /** Removes the segment, or puts another form of it in its place. */
  replace(segment: Segment, ...replacement: Segment[]): void {
    assert(this.all.includes(segment));
    this.all.splice(this.all.indexOf(segment), 1, ...replacement);
    this.#totalsBefore = [];
    this.changed();
  }

  changed(): void {
    this.version++;
    this.#lastRead = undefined;
  }

  /** The first segment that ends after `sequence`. */
  segmentFrom(sequence: number): Segment | undefined {
    return this.all[this.#indexFrom(sequence)];
  }

  spanAt(sequence: number): Span {
    const segment = this.#use(this.segmentFrom(sequence)!);
    return segment.spanOf(segment.extentIndexOf(sequence));
  }

  /** The frame that holds `sequence`, which must be stored. */
  frameAt(sequence: number): Frame {
    const last = this.#lastRead;
    let frames = last && last.span.from <= sequence && sequence < last.span.to ? last.frames : undefined;
    if (!frames) {
      const segment = this.#use(this.segmentFrom(sequence)!);
      frames = this.#framesOf(segment, segment.extentIndexOf(sequence));
    }
    return frames[firstIndexWhere(frames.length, (index) => frames[index]!.end > sequence)]!;
  }

  /** Every frame of one segment, an extent's worth at a time. */
  *extentsOf(segment: Segment): Generator<Frame[]> {
    for (let index = 0; index < this.#use(segment).extents.length; index++)
      yield this.#framesOf(segment, index);
  }

  /** How long ago a frame of the segment was stored. */
  agesIn(segment: Segment): (timeMs: number) => number {
    const [correct, index] = [this.timeline.correctionOf(this.all), this.#indexFrom(segment.summary.base)];
    const nowMs = this.timeline.nowMs();
    return (timeMs) => nowMs - correct(Math.min(index, this.all.length - 1), timeMs);
  }

  markAt(sequence: number): Mark {
    this.#correctTime = this.timeline.correctionOf(this.all);
    // The start of an extent is known without reading it, or the extent before it, which may be damaged.
    const segment = this.segmentFrom(sequence);
    const extent = segment && this.#use(segment).extents[segment.extentIndexOf(sequence)];
    if (extent && extent.sequence >= sequence) return this.#inLog(this.#indexFrom(sequence), extent);
    return segment ? this.firstMarkWhere((mark) => mark.sequence >= sequence) : this.endMark;
  }

  /** The mark of the first message that passes, or the end. Every mark after a passing one must pass too. */
  firstMarkWhere(passes: (mark: Mark) => boolean): Mark {
    const { endMark } = this;
    if (!passes(endMark)) return endMark;
    this.#correctTime = this.timeline.correctionOf(this.all);
    const next = firstIndexWhere(this.all.length, (index) => passes(this.#startOf(index)));
    const found = next > 0 ? this.#search(next - 1, passes) : undefined;
    return found ?? (next < this.all.length ? this.#startOf(next) : endMark);
  }

  /** Frees what was cached for reading. */
  rest(): void {
    this.#lastRead = undefined;
    for (const segment of this.#loaded) segment.unloadExtents();
    this.#loaded = [];
  }

  #indexFrom(sequence: number): number {
    return firstIndexWhere(this.all.length, (index) => this.all[index]!.summary.end > sequence);
  }

  #search(segmentIndex: number, passes: (mark: Mark) => boolean): Mark | undefined {
    const segment = this.#use(this.all[segmentIndex]!);
    const { extents } = segment;
    const extentMark = (index: number): Mark => this.#inLog(segmentIndex, extents[index]!);
    const next = firstIndexWhere(extents.length, (index) => passes(extentMark(index)));
    if (next > 0) {
      let { messageBytes, frameBytes } = extentMark(next - 1);
      for (const frame of this.#framesOf(segment, next - 1)) {
        const rowMark = (row: number): Mark => ({
          sequence: frame.sequence + row,
          timeMs: this.#correctTime(segmentIndex, frame.timeMs),
          messageBytes: messageBytes + frame.messageBytesBefore(row),
          frameBytes: frameBytes + frame.frameBytesBefore(row),
        });
        if (passes(rowMark(frame.count - 1)))
          return rowMark(firstIndexWhere(frame.count, (row) => passes(rowMark(row))));
        messageBytes += frame.messageBytes;
        frameBytes += frame.sizeBytes;
      }
    }
    return next < extents.length ? extentMark(next) : undefined;
  }

  #startOf(index: number): Mark {
    const { base, firstTimeMs } = this.all[index]!.summary;
    // An empty segment takes the time of the next message, which keeps times in order along the list.
    const timeMs =
      firstTimeMs === Infinity ? (this.all[index + 1]?.summary.firstTimeMs ?? Infinity) : firstTimeMs;
    return this.#inLog(index, { sequence: base, timeMs, messageBytes: 0, frameBytes: 0 });
  }

  #inLog(segmentIndex: number, { sequence, timeMs, messageBytes, frameBytes }: Mark): Mark {
    const totals = this.#totalsBefore;
    totals[0] ??= { messageBytes: 0, frameBytes: 0 };
    while (totals.length <= segmentIndex) {
      const before = totals.at(-1)!;
      const { summary } = this.all[totals.length - 1]!;
      totals.push({
        messageBytes: before.messageBytes + summary.messageBytes,
        frameBytes: before.frameBytes + summary.frameBytes,
      });
    }
    const before = totals[segmentIndex]!;
    return {
      sequence,
      timeMs: timeMs === Infinity ? timeMs : this.#correctTime(segmentIndex, timeMs),
      messageBytes: before.messageBytes + messageBytes,
      frameBytes: before.frameBytes + frameBytes,
    };
  }

  #framesOf(segment: Segment, extentIndex: number): Frame[] {
    const span = segment.spanOf(extentIndex);
    const last = this.#lastRead;
    if (last?.segment === segment && last.span.from === span.from && last.span.to === span.to)
      return last.frames;
    const frames = framesIn(verifySpan(span, segment.read(span.offset, span.sizeBytes)));
    this.#lastRead = { segment, span, frames };
    return frames;
  }

  /** Keeps the extents of a few sealed segments in memory. The last segment's have no file to come back from. */
  #use(segment: Segment): Segment {
    if (segment === this.all.at(-1) || this.#loaded.includes(segment)) return segment;
    if (this.#loaded.push(segment) > MAX_LOADED_INDEXES) this.#loaded.shift()!.unloadExtents();
    return segment;
  }
}
