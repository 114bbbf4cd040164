import { RingstationError } from '../support/errors.js';

export const WAY_OUT = 'Restore the file from a backup, or run repair() to keep all that is intact.';

/** `to` is Infinity when the damage hides where the sequences end. */
export function damageError(path: string, what: string, from: number, to: number): RingstationError {
  const sequences = to === Infinity ? `from ${from} on` : `${from} to ${Math.max(from, to - 1)}`;
  return new RingstationError(
    'CORRUPT_DATA',
    `${path} ${what}, which affects sequences ${sequences}. Nothing was cut off. ${WAY_OUT}`,
  );
}
