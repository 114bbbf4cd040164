import { rmSync } from 'node:fs';
import { Program } from '../harness/program.js';
import type { Tally, Totals } from '../workload/tally.js';

/**
 * Reads what another process has stored, and deletes it. The reader is a process too, because Linux starts a
 * child's peak of resident memory at the size of its parent, which must therefore stay small.
 */
export async function readBackAndRemove(dataDir: string, tally: Tally): Promise<void> {
  const reader = Program.start('read-back', { dataDir });
  tally.merge(await reader.next<Totals>());
  await reader.succeeded();
  rmSync(dataDir, { recursive: true });
}
