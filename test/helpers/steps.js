// What the function fixtures of several folders have in common.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const pass = (processedMessage, processedHeaders) => ({ processedMessage, processedHeaders });

export const double = (value, headers) => pass(value * 2, headers);

/** Holds every value, or `only` that one, until the test opens it: see gate.ts. */
export async function gate(value, headers, { directory, only = value }) {
  if (value !== only) return pass(value, headers);
  writeFileSync(join(directory, 'reached'), '');
  while (!existsSync(join(directory, 'open'))) await sleep(5);
  return pass(value, headers);
}
