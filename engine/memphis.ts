import type { Broker } from './api/broker.js';
import type { ConnectOptions } from './api/options/connect-options.js';
import { MessageHeaders } from './client/produce/headers.js';
import type { Tidy } from './client/produce/publishers.js';
import { openBroker } from './connect.js';
import { createFunction } from './steps/functions/memphis-event.js';
import { ignore } from './support/promises.js';
import { RingstationError } from './support/errors.js';

const WITHOUT_EFFECT = new Set(['timeoutRetry', 'genUniqueSuffix', 'suppressLogs']);

/** The Memphis SDK writes an unset option as -1, '' or null. */
const tidy: Tidy = (options) => {
  if (typeof options !== 'object' || options === null) return options;
  const isKept = ([name, value]: [string, unknown]): boolean =>
    name === 'message' || !(WITHOUT_EFFECT.has(name) || value === -1 || value === '' || value === null);
  const tidied = Object.fromEntries(Object.entries(options).filter(isKept));
  // There, 1 is the default, and may stand beside lastMessages.
  if (tidied.startConsumeFromSequence === 1 && 'lastMessages' in tidied)
    delete tidied.startConsumeFromSequence;
  return tidied as typeof options;
};

const statics = {
  createFunction,
  headers: (): MessageHeaders => new MessageHeaders(),
  retentionTypes: {
    MAX_MESSAGE_AGE_SECONDS: 'message_age_sec',
    MESSAGES: 'messages',
    BYTES: 'bytes',
    ACK_BASED: 'ack_based',
  },
  storageTypes: { DISK: 'disk', MEMORY: 'memory' },
} as const;

const DELEGATED = [
  'station',
  'stations',
  'findStation',
  'producer',
  'consumer',
  'produce',
  'fetchMessages',
  'createSchema',
  'activateSchema',
  'schemas',
  'attachSchema',
  'enforceSchema',
  'detachSchema',
  'attachFunction',
  'detachFunction',
  'attachSink',
  'detachSink',
  'stats',
  'idle',
] as const satisfies (keyof Broker)[];

let current: Broker | undefined;

function connected(): Broker {
  if (current) return current;
  throw new RingstationError('CLOSED', 'memphis is not connected. Await memphis.connect() first.');
}

const delegates = Object.fromEntries(
  DELEGATED.map((name) => [
    name,
    async (options: never) => (connected()[name] as (options: never) => unknown)(options),
  ]),
) as Pick<Broker, (typeof DELEGATED)[number]>;

/** The Memphis JavaScript SDK's entry point. Its methods act on the broker that was connected last. */
export const memphis = {
  ...statics,
  ...delegates,
  async connect(options?: ConnectOptions & { suppressLogs?: boolean }): Promise<Broker & typeof statics> {
    const quiet = options?.suppressLogs ? { logger: { warn: ignore } } : {};
    return (current = Object.assign(await openBroker({ ...quiet, ...tidy(options) }, tidy), statics));
  },
  share: (): ReturnType<Broker['share']> => connected().share(),
  isConnected: (): boolean => current?.isConnected() ?? false,
  close: async (options?: { timeoutMs?: number }): Promise<void> => current?.close(options),
};
