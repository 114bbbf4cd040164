import { Broker } from './api/broker.js';
import { type ConnectOptions, connectSettings } from './api/options/connect-options.js';
import type { Tidy } from './api/publishers.js';
import { joinEmbedded, startEmbedded } from './embedded/start.js';

/** Opens a broker. It keeps the process alive only while it has work, or a running consumer. */
export function connect(options?: ConnectOptions): Promise<Broker> {
  return openBroker(options, undefined);
}

export async function openBroker(options: unknown, tidy: Tidy | undefined): Promise<Broker> {
  const settings = connectSettings(options);
  const { shared, dataDir, archiveDir, maxStations, defaults, logger } = settings;
  const warn = (message: string, fields: Record<string, unknown>): void => {
    try {
      logger.warn(fields, message);
    } catch (error) {
      // Thrown from here, it would cut short the delivery of other news from the writer.
      process.nextTick(() => {
        throw error;
      });
    }
  };
  const backend = shared
    ? await joinEmbedded(shared, warn)
    : await startEmbedded({ dataDir, archiveDir, maxStations, stationDefaults: defaults.station }, warn);
  return new Broker(backend, settings, tidy);
}
