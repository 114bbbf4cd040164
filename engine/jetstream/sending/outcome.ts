import { RingstationError } from '../../support/errors.js';

/** What became of a message that was sent. */
export type Outcome = { sequence: number; duplicate: boolean } | RingstationError;

/** The sequences of messages that must all have been stored. */
export function sequencesOf(outcomes: Outcome[]): number[] {
  return outcomes.map((outcome) => {
    if (outcome instanceof RingstationError) throw outcome;
    return outcome.sequence;
  });
}
