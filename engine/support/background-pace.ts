import { availableParallelism } from 'node:os';

/** On a machine that the rest of the process keeps busy, background work gets one part in this many. */
const BUSY_SHARE = 25;

/**
 * Gives a function to call after each piece of background work. It sleeps for longer the more of the machine
 * the process's other threads are using, and not at all while `hurry[0]` is nonzero.
 */
export function backgroundPace(hurry: Int32Array): () => void {
  const spareCores = Math.max(1, availableParallelism() - 1);
  let cycleStartMs = performance.now();
  let workStartMs = cycleStartMs;
  let usage = process.cpuUsage();
  return () => {
    const nowMs = performance.now();
    const workMs = nowMs - workStartMs;
    const { user, system } = process.cpuUsage(usage);
    const busyCores = Math.max(0, (user + system) / 1000 - workMs) / (nowMs - cycleStartMs);
    usage = process.cpuUsage();
    cycleStartMs = nowMs;
    Atomics.wait(hurry, 0, 0, workMs * BUSY_SHARE * Math.min(1, busyCores / spareCores) ** 2);
    workStartMs = performance.now();
  };
}
