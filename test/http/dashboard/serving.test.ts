import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Hono } from 'hono';
import { gateway } from 'ringstation/http';
import { defer, openBroker } from '../../helpers/broker.js';

test('the page needs no token, at any mount point, and all beside it does', async (t) => {
  const { broker } = await openBroker(t, { dataDir: false });
  const queue = gateway(broker, { log: () => {} });
  defer(t, queue.close);
  const app = new Hono().route('/ops/:team/queue', queue.app);

  for (const path of ['/ops/a/queue', '/ops/a/queue/']) {
    const reply = await app.request(path);
    assert.match(reply.headers.get('content-type'), /^text\/html/);
    assert.match(
      reply.headers.get('content-security-policy'),
      /^default-src 'none'; script-src 'sha256-[^' ]+';/,
    );
    const html = await reply.text();
    assert.match(html, /Copyright \(c\) \d+ Leon Sorokin/);
    assert.ok(!html.includes(queue.token));
  }
  for (const path of ['/ops/a/queue/stats', '/ops/a/queue/index.html'])
    assert.equal((await app.request(path)).status, 401);
  assert.equal((await queue.app.request('/', { headers: { origin: 'http://localhost:1' } })).status, 403);
});
