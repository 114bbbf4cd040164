import { RingstationError } from '../support/errors.js';

/** `to` is Infinity when the damage hides where the sequences end. */
export function damageError(path: string, what: string, from: number, to: number): RingstationError {
  const sequences = to === Infinity ? `from ${from} on` : `${from} to ${Math.max(from, to - 1)}`;
  return new RingstationError(
    'CORRUPT_DATA',
    `${path} ${what}, which affects sequences ${sequences}. Nothing was cut off: restore the file from a backup.`,
  );
}
