import { Frame, framesIn } from '../../frame/frame.js';
import { NOT_IN_RING, readSource, type Span, verifySpan } from '../../log/span.js';
import type { RingReader } from '../../ring/reader.js';
import { asBuffer, copyOut } from '../../support/bytes.js';
import type { LeaseSpan } from '../lease-terms.js';

/** Slow handlers get short leases, many of them from one block. Only copies of this leave the module. */
let lastBlock: { span: Span; frames: Buffer } | undefined;

/** Copies a span's frames out of the ring, or out of their segment if the ring has moved on. */
export function readSpan(span: LeaseSpan, ring: RingReader | undefined): Frame[] {
  if ('frame' in span) return [Object.assign(new Frame(asBuffer(span.frame)), { places: span.places })];
  const fromRing =
    span.ringPosition === NOT_IN_RING ? undefined : ring?.copy(span.ringPosition, span.sizeBytes);
  if (fromRing) return framesIn(fromRing);
  const read = (): Buffer => verifySpan(span, readSource(span.source, span.offset, span.sizeBytes));
  if (!span.compressed) return framesIn(read());

  if (lastBlock?.span.logId !== span.logId || lastBlock.span.from !== span.from)
    lastBlock = { span, frames: read() };
  return framesIn(copyOut(lastBlock.frames.buffer, 0, lastBlock.frames.length));
}
