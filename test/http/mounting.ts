import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Hono } from 'hono';
import { gateway } from 'ringstation/http';
import { defer } from '../helpers/broker.js';
import { until } from '../helpers/until.js';
import { assertRefused, clientOf, fill, openServer, textsIn, TOKEN } from './scene.js';

const GLOBALS = { Request, Response };
const headers = { authorization: `Bearer ${TOKEN}` };

export async function mounting(t, broker) {
  const logged = [];
  const open = (t, options) => {
    const opened = gateway(broker, { token: TOKEN, log: (line) => logged.push(line), ...options });
    defer(t, () => opened.close());
    return opened;
  };
  const listen = async (t, listener) => {
    const server = createServer(listener).listen(0, '127.0.0.1');
    defer(t, () => server.close().closeAllConnections());
    await once(server, 'listening');
    return clientOf(`http://127.0.0.1:${server.address().port}`);
  };

  await t.test(
    "in a Hono app it keeps its guards and errors, and leaves the app's routes alone",
    async (t) => {
      const app = new Hono()
        .route('/queue', open(t, { maxBodyBytes: 5 }).app)
        .get('/own', (c) => c.text('own'));
      const produce = (init, url = '/queue/stations/mounted/produce/single') =>
        app.request(url, { method: 'POST', body: 'a', headers, ...init });
      assert.equal((await produce()).status, 200);
      assert.equal((await produce({ headers: {} })).status, 401);
      assert.equal((await produce({ body: 'too long' })).status, 413);
      assert.equal((await produce({}, 'http://other.example/queue/stations')).status, 403);
      assert.equal((await (await produce({}, '/queue/nowhere')).json()).code, 'NOT_FOUND');
      assert.equal(await (await app.request('/own')).text(), 'own');
      assert.deepEqual(await textsIn(broker, 'mounted'), ['a']);
    },
  );

  await t.test(
    'as a fetch handler it ends a poll that is aborted, and refuses requests once closed',
    async (t) => {
      const { fetch, close } = open(t);
      const station = await fill(broker, 'fetched', []);
      const leaving = new AbortController();
      const body = JSON.stringify({ consumerName: 'c', batchMaxTimeToWaitMs: 60_000 });
      const init = { method: 'POST', headers, body, signal: leaving.signal };
      const waiting = fetch(new Request('http://localhost/stations/fetched/consume/batch', init));
      await until(async () => (await station.stats()).groups.length > 0);
      leaving.abort();
      assert.deepEqual(await (await waiting).json(), []);
      await close();
      for (const path of ['healthz', 'stats'])
        assert.equal((await fetch(new Request(`http://localhost/${path}`, { headers }))).status, 503);
    },
  );

  await t.test('as a listener it serves under its base path, and replaces no global', async (t) => {
    const { send, call } = await listen(t, open(t, { basePath: '/a/b' }).listener);
    await call('POST /a/b/stations/listened/produce/single', 'a');
    await assertRefused(send('GET /a/b/stats', undefined, { token: '' }), 401, 'UNAUTHORIZED');
    assert.equal((await send('GET /stats')).status, 404);
    assert.deepEqual({ Request, Response }, GLOBALS);

    const served = await openServer(t, broker, { basePath: '/a' });
    assert.match(served.server.url, /\/a$/);
    assert.equal((await served.call('GET /stations/listened/stats')).messages, 1);
  });

  await t.test('behind a body parser it fails, and stores no empty message', async (t) => {
    const { listener } = open(t);
    const { send } = await listen(
      t,
      (request, reply) => void text(request).then(() => listener(request, reply)),
    );
    await assertRefused(send('POST /stations/parsed/produce/single', 'a'), 500, 'INTERNAL', /body parser/);
    assert.match(logged.pop(), /body parser/);
    assert.equal(await broker.findStation('parsed'), undefined);
  });

  await t.test('a failure is logged whole, on one line', async (t) => {
    const reason = `${'a long path/'.repeat(30)}\n is damaged`;
    t.mock.method(broker, 'findStation', () => Promise.reject(new Error(reason)));
    const { send } = await listen(t, open(t).listener);
    await assertRefused(send('GET /stations/listened/stats'), 500, 'INTERNAL');
    assert.equal(logged.pop(), `A request failed: '${reason.replace('\n', '\\n')}'`);
  });

  await t.test('it generates and prints a token too', (t) => {
    const { token } = open(t, { token: undefined });
    assert.equal(logged.pop(), `The gateway's token is ${token}`);
  });
}
