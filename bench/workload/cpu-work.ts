import { crc32 } from './engine-parts.js';

const PASSES = 125;
const block = Buffer.alloc(16 * 1024, 'work');

/**
 * A fixed amount of computing that allocates nothing and shares nothing between threads. It is native, because
 * the speed of a JavaScript loop varies by half with whatever the compiler inlines it into.
 */
export function doCpuWork(payload: Uint8Array): void {
  let digest = crc32(payload);
  for (let pass = 0; pass < PASSES; pass++) digest = crc32(block, digest);
}
