import { Broker } from './api/broker.js';
import type { Logger } from './api/logger.js';
import { connectSettings, type ConnectOptions, type ConnectSettings } from './api/options/connect-options.js';
import type { Client, Warn } from './client/client.js';
import type { Tidy } from './client/produce/publishers.js';
import { joinServingThread, startServingThread } from './client/start.js';
import type { LocalOptions } from './protocol/calls.js';
import type { JetStreamOptions } from './protocol/server-settings.js';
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
): Promise<Client> {
  if (shared) return joinServingThread(shared, warn);
  if (server) {
    const options: JetStreamOptions = {
      server,
      readOnly,
      runsPipelines,
      maxStations,
      stationDefaults: defaults.station,
    };
    return startServingThread('relay', options, warn);
  }
  if (!readOnly)
    return startServingThread(
      'log-writer',
      { dataDir, archiveDir, maxStations, stationDefaults: defaults.station } satisfies LocalOptions,
      warn,
    );
  const { observeEmbedded } = await import('./stores/local/observer/observer.js');
  return observeEmbedded({ dataDir: dataDir!, archiveDir }, warn);
}
