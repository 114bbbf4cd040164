import type { Span } from '../log/span.js';
import type { Source } from '../log/volume.js';
import type { LeaseTerms } from './leases.js';

const SAME_AS_LAST = '';

const storedSpansOf = (leases: LeaseTerms[]): Span[] =>
  leases.flatMap(({ spans }) => spans.filter((span) => 'source' in span));

/**
 * Spares a grant from repeating where its spans are stored: shared memory is slow to send, and each arrival of it
 * leaves garbage. Both ends of a connection have one of these, and pass every grant through it in order.
 */
export class LastSource {
  #source: Source = SAME_AS_LAST;

  omitFrom(leases: LeaseTerms[]): void {
    for (const span of storedSpansOf(leases)) {
      if (span.source === this.#source) span.source = SAME_AS_LAST;
      else this.#source = span.source;
    }
  }

  restoreTo(leases: LeaseTerms[]): void {
    for (const span of storedSpansOf(leases)) this.#source = span.source ||= this.#source;
  }
}
