import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'ringstation';

const cleanUps = new WeakMap();

/** Runs `cleanUp` when the test ends, before those that were registered earlier. */
export function defer(t, cleanUp) {
  if (!cleanUps.has(t)) {
    cleanUps.set(t, []);
    t.after(async () => {
      for (const next of cleanUps.get(t).toReversed()) await next();
    });
  }
  cleanUps.get(t).push(cleanUp);
}

export function tempDir(t) {
  const directory = mkdtempSync(join(tmpdir(), 'ringstation-'));
  defer(t, () => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** A broker that closes when the test ends. It has a directory of its own, unless `dataDir` is given. */
export async function openBroker(t, options = {}) {
  const warnings = [];
  const dataDir = options.dataDir ?? tempDir(t);
  const logger = { warn: (fields, message) => warnings.push({ ...fields, message }) };
  const broker = await connect({ threads: 2, logger, ...options, dataDir });
  defer(t, () => broker.close({ timeoutMs: 100 }));
  return { broker, dataDir, warnings };
}
