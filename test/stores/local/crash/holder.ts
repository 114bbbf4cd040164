import assert from 'node:assert/strict';
import { startProgram } from '../../../helpers/program.js';
import { until } from '../../../helpers/until.js';

export async function killProgram(program) {
  program.child.kill('SIGKILL');
  return program.exited;
}

/** Starts another process that owns the directory, and resolves to the way to `kill -9` it. */
export async function startHolder(t, dataDir, durability = 'fsync') {
  const program = startProgram(t, new URL('./fixtures/holder.js', import.meta.url), [dataDir, durability]);
  await until(() => program.stdout || program.stderr);
  assert.deepEqual([program.stdout, program.stderr], ['ready\n', '']);
  return () => killProgram(program);
}
