import { fileURLToPath } from 'node:url';

const preload = fileURLToPath(new URL('./fixed-clock.cjs', import.meta.url));

/** The environment in which new processes and threads see the wall clock standing at `time`. */
export const clockAt = (time) => ({ NODE_OPTIONS: `--require ${JSON.stringify(preload)}`, FIXED_TIME: time });
