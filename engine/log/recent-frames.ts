import { firstIndexWhere } from '../support/collections.js';
import { NOT_IN_RING, type Span } from './span.js';

const MAX_FRAMES = 512;
const MAX_SPAN_BYTES = 256 * 1024;

/** The exact places of the last frames appended, so that a reader near the end copies only what it needs. */
export class RecentFrames {
  #spans: Span[] = [];

  get last(): Span | undefined {
    return this.#spans.at(-1);
  }

  add(span: Span): void {
    if (this.#spans.push(span) > MAX_FRAMES) this.#spans.splice(0, MAX_FRAMES / 2);
  }

  /** A span that starts with the frame holding `from`, and goes on towards `to`. */
  spanFor(from: number, to: number): Span | undefined {
    const spans = this.#spans;
    let index = firstIndexWhere(spans.length, (candidate) => spans[candidate]!.to > from);
    if (index === spans.length || spans[index]!.from > from) return undefined;
    const span = { ...spans[index]! };
    for (
      let next;
      span.to < to && span.sizeBytes < MAX_SPAN_BYTES && (next = spans[++index]) && adjoins(span, next);
    ) {
      span.to = next.to;
      span.sizeBytes += next.sizeBytes;
    }
    return span;
  }

  forget(from: number, to: number): void {
    this.#spans = this.#spans.filter((span) => span.to <= from || span.from >= to);
  }
}

function adjoins(span: Span, next: Span): boolean {
  if (next.source !== span.source || next.offset !== span.offset + span.sizeBytes) return false;
  return span.ringPosition === NOT_IN_RING || next.ringPosition === span.ringPosition + span.sizeBytes;
}
