import { RingstationError } from '../../../support/errors.js';

export interface Confirmed {
  sequence: number;
  duplicate: boolean;
}

/** What became of a message that was sent. */
export type PublishResult = Confirmed | RingstationError;

/** Throws the first error among them. */
export function allConfirmed(results: PublishResult[]): Confirmed[] {
  return results.map((result) => {
    if (result instanceof RingstationError) throw result;
    return result;
  });
}
