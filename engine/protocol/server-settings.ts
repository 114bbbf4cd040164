import type { StationSettings } from './settings.js';

/** How to reach a NATS server. It holds secrets, so it is never shown. */
export interface ServerSettings {
  /** Each is host:port. */
  servers: string[];
  username: string | undefined;
  password: string | undefined;
  token: string | undefined;
  /** The path of a file with a user's JWT and NKey seed. */
  credsFile: string | undefined;
  nkeySeed: string | undefined;
  /** Undefined for the JetStream of the server that answers. */
  domain: string | undefined;
  /** For each stream that is made. Undefined for no limit. */
  maxStreamBytes: number | undefined;
  /** The program's word that the servers sync before they confirm, which they do not tell a client. */
  syncsAlways: boolean;
  /** Undefined uses TLS only if the server asks for it. */
  tls: { keyFile: string | undefined; certFile: string | undefined; caFile: string | undefined } | undefined;
  reconnect: boolean;
  maxReconnect: number;
  reconnectIntervalMs: number;
  timeoutMs: number;
}

/** Where a station's defaults differ on JetStream: it has no sync before confirming, and 1 MiB for a whole message. */
export const CLUSTER_DEFAULTS = {
  durability: 'write',
  compression: false,
  maxMessageBytes: 1_000_000,
} as const;

export interface JetStreamOptions {
  server: ServerSettings;
  readOnly: boolean;
  /** Whether this process takes its turn at the functions, sinks and delayed messages. */
  runsPipelines: boolean;
  maxStations: number;
  /** For the stations that the relay creates by itself. */
  stationDefaults: StationSettings;
}
