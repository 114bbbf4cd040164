import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from '../support/broker.js';
import { startProgram } from '../support/program.js';

/** Runs an example's main.ts in a process of its own. */
export function startExample(t, name, args, env = {}) {
  return startProgram(t, new URL(`../../examples/${name}/main.ts`, import.meta.url), args, {
    env: { ...process.env, NODE_OPTIONS: `--import=${import.meta.resolve('tsx')}`, ...env },
  });
}

/** Names the file as npm does: by a relative path, with INIT_CWD. */
export function runOnFile(t, name, content) {
  const directory = tempDir(t);
  writeFileSync(join(directory, 'my data.ndjson'), content);
  return startExample(t, name, ['my data.ndjson'], { INIT_CWD: directory, TMPDIR: directory }).exited;
}
