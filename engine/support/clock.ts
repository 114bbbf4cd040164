import { performance } from 'node:perf_hooks';

const [originSeconds, originNanoseconds] = process.hrtime();
const originMs = originSeconds * 1e3 + originNanoseconds / 1e6 - performance.now();

/** Milliseconds on a clock that never jumps and reads the same on every thread of the process. */
export function steadyMs(): number {
  return originMs + performance.now();
}
