import fc from 'fast-check';
import { range } from './lists.js';

/** Checks a property on the same cases in every run. */
export function holds(arbitraries, check, numRuns = 200) {
  fc.assert(fc.property(...arbitraries, check), { seed: 20_270_102, numRuns });
}

export const integersIn = (ranges) => [...ranges].flatMap(([from, to]) => range(from, to - 1));

export const rangesUpTo = (maxFrom, maxLength) =>
  fc
    .tuple(fc.integer({ min: 1, max: maxFrom }), fc.nat(maxLength))
    .map(([from, length]) => [from, from + length]);

export const longList = (item, maxLength) => fc.array(item, { maxLength, size: 'max' });
