import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Producer } from 'ringstation';

const MAX_BODY_BYTES = 1024 * 1024;
const REQUEST_TIMEOUT_MS = 30_000;
const CLOSE_TIMEOUT_MS = 5000;

export interface Receiver {
  url: string;
  /** Takes no new requests, and gives those under way a few seconds to finish. */
  close(): Promise<void>;
}

type Answer = [status: number, text: string];

/** Anyone who reaches the port is trusted. Check the sender's signature before you listen beyond loopback. */
export async function startReceiver(
  producer: Producer<Buffer>,
  host: string,
  port: number,
): Promise<Receiver> {
  const server = createServer({ requestTimeout: REQUEST_TIMEOUT_MS }, (request, response) => {
    receive(request, producer).then(
      ([status, text]) => {
        if (!server.listening) response.setHeader('connection', 'close');
        response.writeHead(status, { 'content-type': 'text/plain', allow: 'POST' }).end(`${text}\n`);
      },
      // The sender went away before the end of its body.
      () => response.destroy(),
    );
  });
  await once(server.listen(port, host), 'listening');

  const { address, family, port: boundPort } = server.address() as AddressInfo;
  return {
    url: `http://${family === 'IPv6' ? `[${address}]` : address}:${boundPort}`,
    async close() {
      const deadline = setTimeout(() => server.closeAllConnections(), CLOSE_TIMEOUT_MS);
      await once(server.close(), 'close');
      clearTimeout(deadline);
    },
  };
}

async function receive(request: IncomingMessage, producer: Producer<Buffer>): Promise<Answer> {
  if (request.method !== 'POST') return [405, 'Send deliveries with POST.'];
  const deliveryId = request.headers['x-delivery-id'];
  if (typeof deliveryId !== 'string' || !/^[!-~]{1,200}$/.test(deliveryId))
    return [400, 'X-Delivery-Id must be 1 to 200 visible ASCII characters.'];
  const body = await readBody(request);
  if (!body) return [413, `The body must be at most ${MAX_BODY_BYTES} bytes.`];

  try {
    // Resolves once the message is synced to disk. Requests that arrive together share one sync.
    const { duplicate } = await producer.produce({
      message: body,
      msgId: deliveryId,
      headers: { deliveryId },
    });
    return duplicate ? [200, 'Already stored.'] : [202, 'Stored.'];
  } catch (error) {
    console.error(`Could not store ${deliveryId}: ${(error as Error).message}`);
    // Even if it was stored after all, its id makes the repeat harmless.
    return [503, 'Could not store the delivery. Send it again.'];
  }
}

/** Undefined if the body is too large. The excess is read and discarded, so that the sender gets its answer. */
async function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let sizeBytes = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    sizeBytes += chunk.length;
    if (sizeBytes <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  return sizeBytes <= MAX_BODY_BYTES ? Buffer.concat(chunks) : undefined;
}
