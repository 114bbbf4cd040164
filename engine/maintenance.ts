// Work on a whole data directory. The code is loaded when it is called.
import { connectSettings, type ConnectOptions } from './api/options/connect-options.js';
import { STATION_RULES } from './api/options/station-options.js';
import { BUILT_IN_SETTINGS } from './client/station-settings.js';
import type { MigrationProgress, MigrationReport } from './stores/jetstream/migrate/migration.js';
import type { RepairReport } from './stores/local/repair/repair.js';
import type { VerifyReport } from './stores/local/repair/survey.js';
import { ignore } from './support/promises.js';
import { asRingstationError } from './support/errors.js';
import * as is from './support/rules.js';

const rethrow = (error: unknown): never => {
  throw asRingstationError(error);
};

/** Reads every stored byte and reports what is damaged. It changes nothing, and may run beside the directory's owner. */
export async function verify(dataDir: string | URL): Promise<VerifyReport> {
  const path = is.path(dataDir, 'dataDir');
  const { survey } = await import('./stores/local/repair/survey.js');
  return (await survey(path).catch(rethrow)).report;
}

/** Keeps every intact frame, moves damaged files aside and lists the sequences lost. The directory must not be in use. */
export async function repair(dataDir: string | URL): Promise<RepairReport> {
  const path = is.path(dataDir, 'dataDir');
  const { repairDirectory } = await import('./stores/local/repair/repair.js');
  return repairDirectory(path, BUILT_IN_SETTINGS).catch(rethrow);
}

export interface MigrateOptions {
  dataDir: string | URL;
  /** The options with which `connect` reaches the cluster. */
  to: ConnectOptions;
  /** For every station. By default that of `to.defaults.station`. */
  replicas?: number;
  onProgress?: (progress: MigrationProgress) => void;
}

/** Copies a directory that is not in use to a JetStream cluster. After an interruption, call it again. */
export async function migrate(options: MigrateOptions): Promise<MigrationReport> {
  const what = 'migrate()';
  const rules = {
    dataDir: is.path,
    to: connectSettings,
    replicas: STATION_RULES.replicas,
    onProgress: is.callback,
  };
  const { dataDir, to, replicas } = is.checkOptions(what, options, rules);
  const { server, defaults, logger } = is.required(what, 'to', to);
  const { migrateDirectory } = await import('./stores/jetstream/migrate/migration.js');
  return migrateDirectory({
    dataDir: is.required(what, 'dataDir', dataDir),
    server: is.required(what, 'to.host or to.servers', server),
    stationDefaults: { ...defaults.station, replicas: replicas ?? defaults.station.replicas },
    onProgress: options.onProgress ?? ignore,
    warn: (message) => logger.warn({ event: 'connection' }, message),
  }).catch(rethrow);
}
