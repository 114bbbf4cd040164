import type { Places } from '../frame/frame.js';
import type { Run } from '../group/run.js';
import type { Span } from '../log/span.js';

/** A frame that travels with its lease, because it is stored nowhere that the holder could read. */
export interface CarriedSpan {
  frame: Uint8Array;
  places: Places;
  to: number;
  sizeBytes: number;
  compressed: false;
}

export type LeaseSpan = Span | CarriedSpan;

export interface LeaseTerms extends Run {
  id: number;
  partition: number;
  spans: LeaseSpan[];
  cardSlab: number;
  cardOffset: number;
  serial: boolean;
  alone: boolean;
  /** Deliveries charged before, by index. Absent when all are first deliveries. */
  charged: Map<number, number> | undefined;
  /** For a hop: the source to name in the stamps of its outputs. */
  stampSource: string | undefined;
}

// Leases cross threads as lists. Cloning the names of their fields would take longer than handling a message.
export type PackedTerms = ReturnType<typeof packTerms>;

export function packTerms(terms: LeaseTerms) {
  const {
    id,
    partition,
    first,
    count,
    sequences,
    cardSlab,
    cardOffset,
    serial,
    alone,
    charged,
    stampSource,
  } = terms;
  return [
    id,
    partition,
    first,
    count,
    sequences,
    cardSlab,
    cardOffset,
    serial,
    alone,
    charged,
    stampSource,
    ...terms.spans.map(packSpan),
  ] as const;
}

export function unpackTerms([
  id,
  partition,
  first,
  count,
  sequences,
  cardSlab,
  cardOffset,
  serial,
  alone,
  charged,
  stampSource,
  ...spans
]: PackedTerms): LeaseTerms {
  return {
    id,
    partition,
    first,
    count,
    sequences,
    cardSlab,
    cardOffset,
    serial,
    alone,
    charged,
    stampSource,
    spans: spans.map(unpackSpan),
  };
}

function packSpan(span: LeaseSpan) {
  if ('frame' in span) return span;
  const { source, logId, offset, sizeBytes, compressed, from, to, ringPosition } = span;
  return [source, logId, offset, sizeBytes, compressed, from, to, ringPosition] as const;
}

function unpackSpan(packed: ReturnType<typeof packSpan>): LeaseSpan {
  if ('frame' in packed) return packed;
  const [source, logId, offset, sizeBytes, compressed, from, to, ringPosition] = packed;
  return { source, logId, offset, sizeBytes, compressed, from, to, ringPosition };
}
