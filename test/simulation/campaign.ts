import { runSchedule } from './schedule.ts';

/** Runs the seeds from `seed` on, until `schedules` distinct ones have passed. Rejects at the first that fails. */
export async function runCampaign({ seed, schedules, focus, print, onProgress }) {
  const hashes = new Set();
  const counts = { seeds: 0 };
  while (hashes.size < schedules) {
    const trace = await runSchedule(seed + counts.seeds++, focus, print);
    hashes.add(trace.hash);
    for (const [name, count] of Object.entries(trace.counts)) counts[name] = (counts[name] ?? 0) + count;
    onProgress?.(hashes.size);
  }
  return { 'distinct schedules': hashes.size, ...counts };
}
