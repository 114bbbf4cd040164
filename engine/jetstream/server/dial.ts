import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import {
  AuthorizationError,
  connect,
  type NatsConnection,
  UserAuthenticationExpiredError,
} from '@nats-io/transport-node';
import type { ServerSettings } from '../../backend/server-settings.js';
import { messageOf, RingstationError, systemCodeOf } from '../../support/errors.js';

/** A dead server that sends no reset is noticed after three of these. */
const PING_INTERVAL_MS = 5000;

export async function dial(settings: ServerSettings): Promise<NatsConnection> {
  const { servers, username, password, token, reconnect, maxReconnect, reconnectIntervalMs, timeoutMs } =
    settings;
  try {
    return await connect({
      servers,
      name: 'ringstation',
      user: username,
      pass: password,
      token,
      tls: settings.tls && { ...settings.tls, ...identityCheck(servers) },
      reconnect: reconnect && maxReconnect > 0,
      maxReconnectAttempts: maxReconnect === Infinity ? -1 : maxReconnect,
      reconnectTimeWait: reconnectIntervalMs,
      timeout: Math.min(timeoutMs, 2 ** 31 - 1),
      pingInterval: PING_INTERVAL_MS,
      // A process asks the others whether they are at work, and must not answer itself.
      noEcho: true,
      noAsyncTraces: true,
    });
  } catch (error) {
    throw connectionError(settings, error);
  }
}

/** For a server given by its IP address, the client has Node check the certificate against "localhost". */
function identityCheck(servers: string[]): { checkServerIdentity: typeof checkServerIdentity } {
  const hosts = servers.map((server) => server.replace(/:\d+$/, '').replaceAll(/[[\]]/g, ''));
  return {
    checkServerIdentity(name: string, certificate: PeerCertificate) {
      const errors = (name === 'localhost' ? hosts : [name]).map((host) =>
        checkServerIdentity(host, certificate),
      );
      return errors.includes(undefined) ? undefined : errors[0];
    },
  };
}

/** Has no `cause`: the client's errors are not known to be free of secrets. */
export function connectionError({ servers, tls }: ServerSettings, error: unknown): RingstationError {
  const where = servers.join(', ');
  const detail = messageOf(error).trim();
  if (error instanceof AuthorizationError || error instanceof UserAuthenticationExpiredError) {
    return new RingstationError(
      'AUTH_FAILED',
      `The NATS server at ${where} refused the credentials (${detail}). Check username and password, or connectionToken.`,
    );
  }
  const isAboutFile = Object.values(tls ?? {}).some((path) => path && detail.includes(path));
  if (isAboutFile || /cert|tls|ssl|signature/i.test(`${systemCodeOf(error)} ${detail}`)) {
    return new RingstationError(
      'TLS_FAILED',
      `TLS with the NATS server at ${where} failed (${detail}). Check caFile, certFile and keyFile, and that the certificate names this host.`,
    );
  }
  return new RingstationError(
    'CONNECTION_FAILED',
    `No NATS server answers at ${where} (${detail}). Check host and port, or servers, and that it is running.`,
  );
}
