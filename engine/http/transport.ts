// On the gateway's own listener a request is read from Node's stream. Node 20's web stream around it counts its
// buffer in chunks, not in bytes, so it would go on filling after a body has been refused.
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import type { Context, Hono } from 'hono';

export interface GatewayEnv {
  Bindings: { nodeExchange?: { incoming: IncomingMessage; outgoing: ServerResponse } } | undefined;
  Variables: { body: Buffer };
}

export type GatewayContext = Context<GatewayEnv>;

export function listenerOf(app: Hono): RequestListener {
  const listener = getRequestListener((request, nodeExchange) => app.fetch(request, { nodeExchange }), {
    // The default replaces the global Request and Response of the whole program.
    overrideGlobalObjects: false,
  });
  return (incoming, outgoing) => void listener(incoming, outgoing);
}

/** Leaving the loop keeps the connection, for the reply. */
export function chunksOf(c: GatewayContext): AsyncIterable<Uint8Array> | Uint8Array[] {
  const incoming = c.env?.nodeExchange?.incoming;
  if (incoming ? incoming.readableDidRead : c.req.raw.bodyUsed)
    throw new Error('The body has been read already. Mount the gateway before any body parser.');
  return (
    incoming?.iterator({ destroyOnReturn: false }) ?? c.req.raw.body?.values({ preventCancel: true }) ?? []
  );
}

/** Aborts when the client can no longer be answered. */
export function departureOf(c: GatewayContext): AbortSignal {
  const outgoing = c.env?.nodeExchange?.outgoing;
  if (!outgoing) return c.req.raw.signal;
  if (outgoing.destroyed) return AbortSignal.abort();
  const controller = new AbortController();
  outgoing.once('close', () => outgoing.writableFinished || controller.abort());
  return controller.signal;
}
