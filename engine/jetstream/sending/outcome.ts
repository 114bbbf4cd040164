import { RingstationError } from '../../support/errors.js';

export interface Confirmed {
  sequence: number;
  duplicate: boolean;
}

/** What became of a message that was sent. */
export type Outcome = Confirmed | RingstationError;

/** Throws the first error among them. */
export function allConfirmed(outcomes: Outcome[]): Confirmed[] {
  return outcomes.map((outcome) => {
    if (outcome instanceof RingstationError) throw outcome;
    return outcome;
  });
}
