import { readFileSync } from 'node:fs';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import {
  AuthorizationError,
  connect,
  credsAuthenticator,
  nkeyAuthenticator,
  TimeoutError,
  UserAuthenticationExpiredError,
  type Authenticator,
  type NatsConnection,
} from '@nats-io/transport-node';
import type { ServerSettings } from '../../../protocol/settings.js';
import { messageOf, RingstationError, systemCodeOf } from '../../../support/errors.js';
import { ignore } from '../../../support/promises.js';

/** A dead server that sends no reset is noticed after three of these. */
const PING_INTERVAL_MS = 5000;

export async function dial(settings: ServerSettings): Promise<NatsConnection> {
  checkTlsFiles(settings);
  checkSeed(settings);
  try {
    return await open(settings);
  } catch (error) {
    throw connectionError(settings, (settings.tls && (await reasonBehind(settings, error))) ?? error);
  }
}

/** A server refuses a client's certificate after the handshake. A client that reconnects takes that for a timeout. */
async function reasonBehind(settings: ServerSettings, error: unknown): Promise<unknown> {
  if (!(error instanceof TimeoutError)) return undefined;
  return open({ ...settings, reconnect: false }).then(
    (connection) => connection.close().then(ignore),
    (reason: unknown) =>
      reason instanceof TimeoutError || reason instanceof AuthorizationError
        ? reason
        : new Error(
            "it hung up after the handshake, as it does if the client's certificate is missing or untrusted",
          ),
  );
}

/** The client reads them again at each connection, and so follows a renewal. */
function checkTlsFiles({ tls }: ServerSettings): void {
  for (const [option, path] of Object.entries(tls ?? {})) {
    try {
      if (path) readFileSync(path);
    } catch (error) {
      // What was given as keyFile may be the key itself.
      const file = option === 'keyFile' ? option : `${option} ${path}`;
      throw new RingstationError(
        'TLS_FAILED',
        `${file} cannot be read (${systemCodeOf(error)}). Give the path of a PEM file.`,
      );
    }
  }
}

/** A creds file is read again at each connection, and so follows a renewal. */
function authenticatorOf({ credsFile, nkeySeed }: ServerSettings): Authenticator | undefined {
  if (credsFile) return credsAuthenticator(() => readFileSync(credsFile));
  return nkeySeed ? nkeyAuthenticator(Buffer.from(nkeySeed)) : undefined;
}

/** Names neither the path nor the client's error, either of which may hold the secret. */
function checkSeed(settings: ServerSettings): void {
  try {
    authenticatorOf(settings)?.('a nonce to sign');
  } catch (error) {
    const problem = settings.credsFile
      ? `credsFile cannot be read (${systemCodeOf(error) ?? 'it has no JWT and seed'}). Give the path of a .creds file.`
      : 'nkeySeed has a wrong checksum. Copy it again.';
    throw new RingstationError('AUTH_FAILED', problem);
  }
}

function open(settings: ServerSettings): Promise<NatsConnection> {
  const { servers, username, password, token, reconnect, maxReconnect, reconnectIntervalMs, timeoutMs } =
    settings;
  return connect({
    servers,
    name: 'ringstation',
    user: username,
    pass: password,
    token,
    authenticator: authenticatorOf(settings),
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
export function connectionError({ servers }: ServerSettings, error: unknown): RingstationError {
  const where = servers.join(', ');
  const said = messageOf(error).trim();
  // These are the client's words for a socket that ends before its greeting.
  const detail = said.includes('undefined error') ? 'the other side closed the connection' : said;
  if (error instanceof AuthorizationError || error instanceof UserAuthenticationExpiredError) {
    return new RingstationError(
      'AUTH_FAILED',
      `The NATS server at ${where} refused the credentials (${detail}). Check username and password, connectionToken, credsFile or nkeySeed.`,
    );
  }
  // A failed look-up names the host, which may well have "tls" in it.
  const isAboutHost = error instanceof Error && 'hostname' in error;
  if (!isAboutHost && /cert|tls|ssl|signature/i.test(`${systemCodeOf(error)} ${detail}`)) {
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
