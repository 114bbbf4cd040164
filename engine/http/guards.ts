import { createHash, timingSafeEqual } from 'node:crypto';
import { isIP } from 'node:net';
import type { MiddlewareHandler } from 'hono';
import { show } from '../support/errors.js';
import { HttpError } from './failures.js';
import { PRIVATE_HEADERS } from './transport.js';

/** Takes a host name as a URL spells it. */
export const isLoopback = (name: string): boolean =>
  name === 'localhost' || name === '[::1]' || (name.startsWith('127.') && isIP(name) === 4);

const isAddress = (name: string): boolean => name.startsWith('[') || isIP(name) === 4;

/**
 * Keeps out web pages of other sites. One whose name has been pointed at this machine shows in `Host`, and any
 * other in `Origin`. `ownName` is the address that the server listens on.
 */
export function siteGuard(allowedHosts: string[], ownName = 'localhost'): MiddlewareHandler {
  const isOnEveryAddress = ownName === '0.0.0.0' || ownName === '[::]';
  const isOwn = (name: string): boolean =>
    isLoopback(name) ||
    name === ownName ||
    allowedHosts.includes(name) ||
    (isOnEveryAddress && isAddress(name));
  const refusal = (header: string, value: string): HttpError =>
    new HttpError(
      'FORBIDDEN',
      `The ${header} ${show(value)} is not this server's. If it should be, add its name to allowedHosts.`,
    );

  return (c, next) => {
    const { host, hostname } = new URL(c.req.url);
    if (!isOwn(hostname)) throw refusal('Host', host);
    const origin = c.req.header('origin');
    if (origin !== undefined) {
      const page = URL.parse(origin);
      if (!page || (page.host !== host && !allowedHosts.includes(page.hostname)))
        throw refusal('Origin', origin);
    }
    return next();
  };
}

/** Digests have one length, so the comparison takes the same time for every guess. */
const digestOf = (token: string): Buffer => createHash('sha256').update(token).digest();

export function tokenGuard(token: string): MiddlewareHandler {
  const expected = digestOf(token);
  return (c, next) => {
    const given = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1] ?? '';
    if (!timingSafeEqual(digestOf(given), expected)) {
      const message = 'The token is missing or wrong. Send the header "Authorization: Bearer <token>".';
      throw new HttpError('UNAUTHORIZED', message);
    }
    for (const [name, value] of Object.entries(PRIVATE_HEADERS)) c.header(name, value);
    return next();
  };
}
