import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves to the first truthy result of `condition`. */
export async function until(condition, timeoutMs = 30_000) {
  const deadlineMs = performance.now() + timeoutMs;
  for (;;) {
    const result = await condition();
    if (result) return result;
    if (performance.now() > deadlineMs) throw new Error(`Still not true after ${timeoutMs} ms: ${condition}`);
    await sleep(5);
  }
}
