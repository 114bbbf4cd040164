import { startProgram } from '../support/program.js';

/** Runs an example's main.ts in a process of its own. */
export function startExample(t, name, args, env = {}) {
  return startProgram(t, new URL(`../../examples/${name}/main.ts`, import.meta.url), args, {
    env: { ...process.env, NODE_OPTIONS: `--import=${import.meta.resolve('tsx')}`, ...env },
  });
}
