import { steadyMs } from './clock.js';
import { timers } from './timers.js';

const TURN_MS = 4;

let startedAtMs: number | undefined;

/** True once this thread has worked so long without visiting the event loop that it should yield to it. */
export function turnIsOver(): boolean {
  const nowMs = steadyMs();
  if (startedAtMs !== undefined) return nowMs - startedAtMs > TURN_MS;
  startedAtMs = nowMs;
  timers.setImmediate(() => (startedAtMs = undefined));
  return false;
}

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => timers.setImmediate(resolve));
}
