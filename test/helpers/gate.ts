import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempDir } from './broker.js';
import { until } from './until.js';

const module = new URL('./steps.js', import.meta.url);

/** Attaches the function "gate", which holds back every value, or `only` that one, until `open` is called. */
export async function attachGate(t, broker, stationName, { only } = {}) {
  const directory = tempDir(t);
  const inputs = { directory, only };
  await broker.attachFunction({ stationName, name: 'gate', module, export: 'gate', asJson: true, inputs });
  return {
    reached: () => until(() => existsSync(join(directory, 'reached'))),
    open: () => writeFileSync(join(directory, 'open'), ''),
  };
}
