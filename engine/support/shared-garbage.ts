import { timers } from './time.js';

/** V8 starts a full collection when memory outside its heap has grown by 64 MiB. */
const COLLECT_AT_BYTES = 72 * 1024 * 1024;

let droppedBytes = 0;

/**
 * Call on each thread that has let go of shared memory. It is freed only by a full collection on all of them, and
 * V8 does not count it. So it is counted here, and a buffer that is never touched stands in for it.
 */
export function droppedSharedMemory(sizeBytes: number): void {
  if ((droppedBytes += sizeBytes) < COLLECT_AT_BYTES) return;
  droppedBytes = 0;
  timers.setImmediate(() => Buffer.allocUnsafeSlow(COLLECT_AT_BYTES));
}
