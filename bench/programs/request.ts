import assert from 'node:assert/strict';
import { request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Endpoint {
  url: string;
  token: string;
}

/** A GET, or a POST of NDJSON, on a kept connection. It resolves to the body of a reply with status 200. */
export async function call({ url, token }: Endpoint, path: string, lines?: string): Promise<string> {
  const headers = {
    authorization: `Bearer ${token}`,
    ...(lines && { 'content-type': 'application/x-ndjson' }),
  };
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url + path, { method: lines ? 'POST' : 'GET', headers }, resolve)
      .on('error', reject)
      .end(lines);
  });
  const body = await text(reply);
  assert.equal(reply.statusCode, 200, body);
  return body;
}
