import { RingstationError } from './errors.js';

/** For what only a bug of the engine's own can make false. Keep it off the path of each message. */
export function invariant(holds: boolean, claim: string): asserts holds {
  if (!holds) throw new RingstationError('INTERNAL', `Unexpected failure: it is not so that ${claim}.`);
}
