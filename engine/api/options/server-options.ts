import { isIPv6 } from 'node:net';
import type { ServerSettings } from '../../protocol/settings.js';
import { RingstationError } from '../../support/errors.js';
import * as is from '../../support/rules.js';

/** docs/jetstream.md explains each option. */
export interface ServerOptions {
  host?: string;
  port?: number;
  servers?: string | string[];
  username?: string;
  password?: string;
  connectionToken?: string;
  credsFile?: string | URL;
  nkeySeed?: string;
  domain?: string;
  maxStreamBytes?: number;
  serverSyncsAlways?: boolean;
  keyFile?: string | URL;
  certFile?: string | URL;
  caFile?: string | URL;
  reconnect?: boolean;
  maxReconnect?: number;
  reconnectIntervalMs?: number;
  timeoutMs?: number;
  /** Has no effect. */
  accountId?: unknown;
}

const DEFAULT_PORT = 4222;

/** Room for one message of the default size, as a dead letter. */
const MIN_STREAM_BYTES = 1024 * 1024;

/** An error about one of these never shows the value: even an address may have a password in it. */
function unshown<Value>(expected: string, parse: (value: unknown) => Value | undefined): is.Rule<Value> {
  return (value, name) => {
    const parsed = parse(value);
    if (parsed === undefined) throw new RingstationError('INVALID_OPTION', `${name} must be ${expected}.`);
    return parsed;
  };
}

const credential = unshown('a string that is not empty', (value) =>
  typeof value === 'string' && value ? value : undefined,
);

const ADDRESS =
  'a host name or an IP address, perhaps with nats:// or tls:// and a port, and without credentials';

function addressOf(value: unknown): URL | undefined {
  if (typeof value !== 'string') return undefined;
  const given = value.trim();
  const text = given.includes('://') ? given : `nats://${isIPv6(given) ? `[${given}]` : given}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isBare = url?.hostname && `${url.protocol}//${url.host}` === url.href.replace(/\/$/, '');
  return isBare && ['nats:', 'tls:'].includes(url.protocol) ? url : undefined;
}

export const SERVER_RULES = {
  host: unshown(ADDRESS, addressOf),
  port: is.integer(1, 65_535),
  servers: unshown(`a list, in which each is ${ADDRESS}`, (value) => {
    const addresses = (typeof value === 'string' ? value.split(',') : Array.isArray(value) ? value : []).map(
      addressOf,
    );
    return addresses.length > 0 && addresses.every((address) => address !== undefined)
      ? addresses
      : undefined;
  }),
  username: credential,
  password: credential,
  connectionToken: credential,
  credsFile: secretFile('creds'),
  nkeySeed: unshown("a user's NKey seed, which is 58 characters and starts with SU", (value) =>
    typeof value === 'string' && /^SU[A-Z2-7]{56}$/.test(value.trim()) ? value.trim() : undefined,
  ),
  domain: is.rule<string>(
    'a name without spaces, dots or wildcards',
    (value) => typeof value === 'string' && /^[^\s.*>]+$/.test(value),
  ),
  maxStreamBytes: is.integer(MIN_STREAM_BYTES),
  serverSyncsAlways: is.boolean,
  keyFile: secretFile('PEM'),
  certFile: secretFile('PEM'),
  caFile: secretFile('PEM'),
  reconnect: is.boolean,
  maxReconnect: (value: unknown, name: string) =>
    value === -1 ? Infinity : value === 0 ? 0 : is.limit(value, name),
  reconnectIntervalMs: is.finiteWait,
  timeoutMs: is.duration,
};

function secretFile(kind: string): is.Rule<string> {
  return unshown(`the path of a ${kind} file, not its contents`, (value) =>
    (value instanceof URL && value.protocol === 'file:') ||
    (typeof value === 'string' && /^[^\n\0]+$/.test(value) && !value.includes('-----'))
      ? is.path(value, '')
      : undefined,
  );
}

/** Undefined for an embedded broker. */
export function serverSettings(options: is.Checked<typeof SERVER_RULES>): ServerSettings | undefined {
  const {
    host,
    port,
    servers = host && [host],
    username,
    password,
    connectionToken,
    keyFile,
    certFile,
    caFile,
  } = options;
  if (!servers) {
    const stray = Object.keys(SERVER_RULES).find((name) => name in options);
    if (stray)
      throw new RingstationError(
        'INVALID_OPTION',
        `${stray} is for connecting to a NATS server. Give host or servers too, or leave it out.`,
      );
    return undefined;
  }
  is.refuseBoth(options, 'host', 'servers');
  const [proof, other] = ['password', 'connectionToken', 'credsFile', 'nkeySeed'].filter(
    (name) => name in options,
  );
  if (proof && other) is.refuseBoth(options, proof, other);
  if (password) is.required('A password', 'username', username);
  if (username && !connectionToken) is.required('A username', 'password', password);
  if (keyFile || certFile)
    is.required('A client certificate', keyFile ? 'certFile' : 'keyFile', keyFile && certFile);
  const wantsTls = keyFile || caFile || servers.some(({ protocol }) => protocol === 'tls:');
  return {
    servers: servers.map((url) => `${url.hostname}:${url.port || (port ?? DEFAULT_PORT)}`),
    // Memphis programs give a username with their token too.
    username: password && username,
    password,
    token: connectionToken,
    credsFile: options.credsFile,
    nkeySeed: options.nkeySeed,
    domain: options.domain,
    maxStreamBytes: options.maxStreamBytes,
    syncsAlways: options.serverSyncsAlways ?? false,
    tls: wantsTls ? { keyFile, certFile, caFile } : undefined,
    reconnect: options.reconnect ?? true,
    maxReconnect: options.maxReconnect ?? Infinity,
    reconnectIntervalMs: options.reconnectIntervalMs ?? 1500,
    timeoutMs: options.timeoutMs ?? 2000,
  };
}
