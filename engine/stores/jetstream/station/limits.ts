import { LETTER_ROOM_BYTES } from '../../../protocol/encoding/nats-headers.js';
import {
  CLUSTER_DEFAULTS,
  DEFAULT_IDEMPOTENCY_WINDOW_MS,
  DEFAULT_MAX_IDEMPOTENCY_KEYS,
  type StationSettings,
} from '../../../protocol/settings.js';
import { RingstationError, show } from '../../../support/errors.js';
import { MIN_SERVER_DURATION_MS } from '../server/consumers.js';
import type { Server } from '../server/server.js';

/** The room that a message needs beside its payload: to become a dead letter, for its id, and for some headers. */
const HEADER_ROOM_BYTES = 2 * LETTER_ROOM_BYTES;

interface Limit {
  option: keyof StationSettings;
  /** Why JetStream cannot give it, and the way out. */
  reason: string;
}

export const maxMessageBytesOn = ({ maxPayloadBytes }: Server): number => maxPayloadBytes - HEADER_ROOM_BYTES;

/** Lowers the default size of a message to what the server's max_payload allows. */
export function fittedTo(server: Server, settings: StationSettings): StationSettings {
  const allowedBytes = maxMessageBytesOn(server);
  const isDefault = settings.maxMessageBytes === CLUSTER_DEFAULTS.maxMessageBytes;
  return isDefault && allowedBytes > 0 && allowedBytes < settings.maxMessageBytes
    ? { ...settings, maxMessageBytes: allowedBytes }
    : settings;
}

/** The options among `settings` that JetStream cannot give. */
export function unsupportedIn(settings: StationSettings, server: Server): Limit[] {
  const { retentionType, retentionValue, idempotencyWindowMs: windowMs, whenFull, storageType } = settings;
  const ageMs = retentionType === 'message_age_sec' ? 1000 * retentionValue : Infinity;
  const isCounted = retentionType === 'messages' || retentionType === 'bytes';
  const maxMessageBytes = maxMessageBytesOn(server);
  const rows: [keyof StationSettings, boolean, string][] = [
    [
      'durability',
      settings.durability === 'fsync' && !(server.settings.syncsAlways && server.isAtLeast('2.10')),
      'it confirms a message before it syncs it. Use replicas: 3 instead, or give the servers (2.10 or later) sync_interval: always and connect with serverSyncsAlways: true',
    ],
    [
      'compression',
      settings.compression && !server.isAtLeast('2.10'),
      `that takes version 2.10, and this server is ${server.version}. Leave the option out`,
    ],
    [
      'tieredStorageEnabled',
      settings.tieredStorageEnabled,
      'it has no archive. Keep messages longer instead',
    ],
    [
      'maxBacklog',
      settings.maxBacklog !== Infinity,
      'it limits what a stream stores, and not how far a group is behind',
    ],
    [
      'maxIdempotencyKeys',
      settings.maxIdempotencyKeys !== DEFAULT_MAX_IDEMPOTENCY_KEYS,
      'it keeps every id of the window. Shorten idempotencyWindowMs instead',
    ],
    ['replicas', settings.replicas > 1 && !server.isClustered, 'this server is not part of a cluster'],
    [
      'maxMessageBytes',
      settings.maxMessageBytes > maxMessageBytes,
      `this server's max_payload allows ${maxMessageBytes}. Raise that, or ask for less`,
    ],
    [
      'whenFull',
      whenFull === 'dropNewest' || whenFull === 'dropWrite',
      'it can only wait, reject or drop the oldest messages',
    ],
    [
      'whenFull',
      storageType === 'memory' && isCounted && whenFull !== 'dropOldest',
      `a stream with '${retentionType}' retention also drops its oldest at maxMemoryBytes. Use 'dropOldest', or another retentionType`,
    ],
    [
      'retentionValue',
      ageMs < MIN_SERVER_DURATION_MS,
      `it keeps a message for at least ${MIN_SERVER_DURATION_MS} ms`,
    ],
    [
      'idempotencyWindowMs',
      windowMs > 0 && windowMs < MIN_SERVER_DURATION_MS,
      `its shortest window is ${MIN_SERVER_DURATION_MS} ms`,
    ],
    [
      'idempotencyWindowMs',
      windowMs > ageMs && windowMs !== DEFAULT_IDEMPOTENCY_WINDOW_MS,
      'it forgets an id when its message expires. Keep messages longer',
    ],
  ];
  return rows.filter(([, applies]) => applies).map(([option, , reason]) => ({ option, reason }));
}

export function unsupported(what: string, reason: string): RingstationError {
  return new RingstationError('UNSUPPORTED', `JetStream cannot give ${what}: ${reason}.`);
}

export function refuseUnsupported(settings: StationSettings, server: Server): void {
  const [limit] = unsupportedIn(settings, server);
  if (limit) throw unsupported(`${limit.option}: ${show(settings[limit.option])}`, limit.reason);
}

/** With no window for users' ids, the engine's own still need one. */
export const duplicateWindowMs = ({ idempotencyWindowMs }: StationSettings): number =>
  idempotencyWindowMs || DEFAULT_IDEMPOTENCY_WINDOW_MS;
