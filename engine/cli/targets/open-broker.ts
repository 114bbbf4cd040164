import { type Broker, connect, type ConnectOptions } from '../../index.js';
import { adviseIfLocked } from '../failure.js';
import type { Session } from '../session.js';

export function clusterOptionsOf({ flags, io: { env } }: Session): ConnectOptions {
  const { servers, caFile, certFile, keyFile } = flags;
  const cluster = {
    servers,
    username: flags.user ?? (env.RINGSTATION_NATS_USER || undefined),
    password: flags.password ?? (env.RINGSTATION_NATS_PASSWORD || undefined),
    connectionToken: flags.natsToken ?? (env.RINGSTATION_NATS_TOKEN || undefined),
    caFile,
    certFile,
    keyFile,
  };
  return cluster as ConnectOptions;
}

/** Opens the cluster that the flags name, or else the data directory. */
export function openBroker(session: Session, readOnly: boolean, adviceIfLocked: string): Promise<Broker> {
  const { flags, dataDir } = session;
  const place = flags.servers ? clusterOptionsOf(session) : { dataDir, archiveDir: flags.archiveDir };
  const logger = { warn: (_: unknown, message: string) => session.warn(message) };
  return connect({ ...place, readOnly: readOnly || undefined, logger }).catch(
    adviseIfLocked(dataDir, adviceIfLocked),
  );
}
