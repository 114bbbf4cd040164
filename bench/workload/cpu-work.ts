const STEPS = 100_000;

// Carried from call to call, so that the compiler cannot drop the loop as unused.
let digest = 0;

/** A fixed amount of arithmetic that allocates nothing and shares nothing between threads. */
export function doCpuWork(payload: Uint8Array): void {
  let hash = digest;
  for (let step = 0; step < STEPS; step++) hash = Math.imul(hash ^ payload[step & 15]!, 0x01000193);
  digest = hash;
}
