import type { RetryPolicy } from '../../protocol/settings.js';

/** The wait before retry number `retry`, counted from 1. */
export function retryDelayMs(
  { mode, intervalMs, maxIntervalMs, jitter }: RetryPolicy,
  retry: number,
): number {
  if (intervalMs === 0) return 0;
  const factor = { fixed: 1, incremental: retry, exponential: 2 ** (retry - 1) }[mode];
  const delayMs = Math.min(intervalMs * factor, maxIntervalMs, Number.MAX_SAFE_INTEGER);
  return Math.min(delayMs * (1 + jitter * (2 * Math.random() - 1)), maxIntervalMs);
}
