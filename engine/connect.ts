import { Broker } from './api/broker.js';
import type { Logger } from './api/logger.js';
import { type ConnectOptions, connectSettings, type ConnectSettings } from './api/options/connect-options.js';
import type { Tidy } from './api/publishers.js';
import type { Backend } from './backend/backend.js';
import type { RelayOptions } from './jetstream/relay.js';
import type { Warn } from './serving/client/link.js';
import type { WriterOptions } from './serving/protocol.js';
import { joinAuthority, startAuthority } from './serving/start.js';
import { timers } from './support/timers.js';

/** Opens a broker. It keeps the process alive only while it has work, or a running consumer. */
export function connect(options?: ConnectOptions): Promise<Broker> {
  return openBroker(options, undefined);
}

export async function openBroker(options: unknown, tidy: Tidy | undefined): Promise<Broker> {
  const settings = connectSettings(options);
  const { logger } = settings;
  const warn = (message: string, fields: Record<string, unknown>): void => {
    try {
      logger.warn(fields, message);
    } catch (error) {
      // Thrown from here, it would cut short the delivery of other news from the writer.
      timers.nextTick(() => {
        throw error;
      });
    }
  };
  const safeLogger: Logger = { warn: (fields, message) => warn(message, fields) };
  return new Broker(await openBackend(settings, warn), { ...settings, logger: safeLogger }, tidy);
}

async function openBackend(
  { shared, server, runsPipelines, readOnly, dataDir, archiveDir, maxStations, defaults }: ConnectSettings,
  warn: Warn,
): Promise<Backend> {
  if (shared) return joinAuthority(shared, warn);
  if (server) {
    const options: RelayOptions = {
      server,
      readOnly,
      runsPipelines,
      maxStations,
      stationDefaults: defaults.station,
    };
    return startAuthority('relay', options, warn);
  }
  if (!readOnly)
    return startAuthority(
      'log-writer',
      { dataDir, archiveDir, maxStations, stationDefaults: defaults.station } satisfies WriterOptions,
      warn,
    );
  const { observeEmbedded } = await import('./embedded/observer/observer.js');
  return observeEmbedded({ dataDir: dataDir!, archiveDir }, warn);
}
