import type { Source } from '../log/volume.js';
import type { CarriedSpan, LeaseSpan, LeaseTerms } from './lease-terms.js';

type PackedSpan = [
  /** Left out if it is that of the span before. */
  source: Source | undefined,
  logId: number,
  offset: number,
  sizeBytes: number,
  compressed: boolean,
  from: number,
  to: number,
  ringPosition: number,
];

export type PackedLease = [
  id: number,
  partition: number,
  first: number,
  count: number,
  sequences: LeaseTerms['sequences'],
  cardSlab: number,
  cardOffset: number,
  serial: boolean,
  alone: boolean,
  charged: LeaseTerms['charged'],
  stampSource: string | undefined,
  spans: (PackedSpan | CarriedSpan)[],
];

/**
 * Makes leases cheap to send. Names of properties cost more than their values, and shared memory is slow to send
 * and leaves garbage. Both ends of a line have one of these, and pass every lease through it in order.
 */
export class LeasePacker {
  #lastSource: Source = '';

  pack(terms: LeaseTerms): PackedLease {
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
    const spans = terms.spans.map((span) => this.#packSpan(span));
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
      spans,
    ];
  }

  unpack([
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
    packedSpans,
  ]: PackedLease): LeaseTerms {
    const spans = packedSpans.map((span) => (Array.isArray(span) ? this.#unpackSpan(span) : span));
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
      spans,
    };
  }

  #packSpan(span: LeaseSpan): PackedSpan | CarriedSpan {
    if ('frame' in span) return span;
    const { source, logId, offset, sizeBytes, compressed, from, to, ringPosition } = span;
    const isRepeat = source === this.#lastSource;
    this.#lastSource = source;
    return [isRepeat ? undefined : source, logId, offset, sizeBytes, compressed, from, to, ringPosition];
  }

  #unpackSpan([
    source = this.#lastSource,
    logId,
    offset,
    sizeBytes,
    compressed,
    from,
    to,
    ringPosition,
  ]: PackedSpan): LeaseSpan {
    this.#lastSource = source;
    return { source, logId, offset, sizeBytes, compressed, from, to, ringPosition };
  }
}
