/** JetStream refuses a shorter age limit or duplicate window. */
export const MIN_SERVER_DURATION_MS = 100;

const CENTURY_MS = 100 * 365 * 86_400_000;

/** Stays within the server's 64 bits. */
export const nanosOf = (ms: number): number => Math.round(Math.min(ms, CENTURY_MS) * 1e6);
