const FIRST_MS = 250;
const LONGEST_MS = 30_000;

/** The wait after this many failures in a row, counted from 1. */
export const backoffMs = (failures: number): number => Math.min(FIRST_MS * 1.5 ** (failures - 1), LONGEST_MS);
