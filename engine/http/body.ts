import type { MiddlewareHandler } from 'hono';
import { messageOf, show } from '../support/errors.js';
import { HttpError, invalidBody, tooBusy } from './failures.js';
import type { GatewaySettings } from './options.js';
import { chunksOf, type GatewayEnv } from './transport.js';

/** Reads each request's body, and counts it against `maxBufferedBytes` until the request is answered. */
export function bodyReader({
  maxBodyBytes,
  maxBufferedBytes,
}: GatewaySettings): MiddlewareHandler<GatewayEnv> {
  let bufferedBytes = 0;
  const checkSize = (sizeBytes: number): void => {
    if (sizeBytes <= maxBodyBytes) return;
    const message = `The body has ${sizeBytes} bytes or more, and the limit is ${maxBodyBytes}. Split it, or raise maxBodyBytes.`;
    throw new HttpError('BODY_TOO_LARGE', message);
  };

  return async (c, next) => {
    const declaredBytes = Number(c.req.header('content-length') ?? 0);
    checkSize(declaredBytes);
    const encoding = c.req.header('content-encoding') ?? 'identity';
    if (encoding !== 'identity')
      throw new HttpError(
        'UNSUPPORTED_MEDIA_TYPE',
        `Send the body without the Content-Encoding ${show(encoding)}.`,
      );

    const chunks = chunksOf(c);
    let sizeBytes = 0;
    const read = async (): Promise<Buffer> => {
      // One growing buffer, because a list would keep an object for each chunk, however small.
      let body = Buffer.alloc(0);
      for await (const chunk of chunks) {
        const offset = sizeBytes;
        sizeBytes += chunk.length;
        bufferedBytes += chunk.length;
        checkSize(sizeBytes);
        if (bufferedBytes > maxBufferedBytes)
          throw tooBusy(`The requests in progress hold ${maxBufferedBytes} bytes`, 'maxBufferedBytes');
        if (sizeBytes > body.length)
          body = grown(body, Math.max(sizeBytes, Math.min(2 * sizeBytes, declaredBytes || maxBodyBytes)));
        body.set(chunk, offset);
      }
      return body.subarray(0, sizeBytes);
    };
    try {
      c.set('body', await read().catch(blameClient));
      await next();
    } finally {
      bufferedBytes -= sizeBytes;
    }
  };
}

function grown(buffer: Buffer, sizeBytes: number): Buffer<ArrayBuffer> {
  const larger = Buffer.allocUnsafe(sizeBytes);
  larger.set(buffer);
  return larger;
}

function blameClient(thrown: unknown): never {
  throw thrown instanceof HttpError ? thrown : invalidBody(`The body broke off (${messageOf(thrown)}).`);
}
