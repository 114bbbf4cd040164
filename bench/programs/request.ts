import assert from 'node:assert/strict';
import { request, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';

export interface Endpoint {
  url: string;
  token: string;
}

/** A GET, or with a body a POST, on a kept connection. It resolves to the body of a reply with status 200. */
export async function call(
  { url, token }: Endpoint,
  path: string,
  body?: string | Buffer,
  contentType = 'application/json',
): Promise<string> {
  const headers = { authorization: `Bearer ${token}`, ...(body && { 'content-type': contentType }) };
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url + path, { method: body ? 'POST' : 'GET', headers }, resolve)
      .on('error', reject)
      .end(body);
  });
  const replyBody = await text(reply);
  assert.equal(reply.statusCode, 200, replyBody);
  return replyBody;
}
