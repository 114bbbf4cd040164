import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves to the first truthy result of `condition`. */
export async function until(condition, timeoutMs = 30_000) {
  const startMs = performance.now();
  for (;;) {
    const result = await condition();
    if (result) return result;
    const waitedMs = performance.now() - startMs;
    if (waitedMs > timeoutMs) throw new Error(`Still not true after ${timeoutMs} ms: ${condition}`);
    // Asking less often as time goes by leaves the processor to what is awaited.
    await sleep(Math.min(5 + waitedMs / 20, 50));
  }
}
