/** How to reach a NATS server. It holds secrets, so it is never shown. */
export interface ServerSettings {
  /** Each is host:port. */
  servers: string[];
  username: string | undefined;
  password: string | undefined;
  token: string | undefined;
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
