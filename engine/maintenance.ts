import { BUILT_IN_SETTINGS } from './api/options/station-options.js';
import type { RepairReport } from './embedded/repair/repair.js';
import type { VerifyReport } from './embedded/repair/survey.js';
import { asRingstationError } from './support/errors.js';

// Work on a whole data directory. The code is loaded when it is called.
import * as is from './api/options/rules.js';

const rethrow = (error: unknown): never => {
  throw asRingstationError(error);
};

/** Reads every stored byte and reports what is damaged. It changes nothing, and may run beside the directory's owner. */
export async function verify(dataDir: string | URL): Promise<VerifyReport> {
  const path = is.path(dataDir, 'dataDir');
  const { survey } = await import('./embedded/repair/survey.js');
  return (await survey(path).catch(rethrow)).report;
}

/** Keeps every intact frame, moves damaged files aside and lists the sequences lost. The directory must not be in use. */
export async function repair(dataDir: string | URL): Promise<RepairReport> {
  const path = is.path(dataDir, 'dataDir');
  const { repairDirectory } = await import('./embedded/repair/repair.js');
  return repairDirectory(path, BUILT_IN_SETTINGS).catch(rethrow);
}
