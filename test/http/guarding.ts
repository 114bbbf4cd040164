import assert from 'node:assert/strict';
import { once } from 'node:events';
import { serve } from 'ringstation/http';
import { tempDir } from '../helpers/broker.js';
import { makeCertificates } from '../helpers/certificates.js';
import { until } from '../helpers/until.js';
import { assertRefused, openServer, startRequest, textsIn, TOKEN } from './scene.js';

export async function guarding(t, broker) {
  const options = { maxBodyBytes: 1000, maxBufferedBytes: 1500, allowedHosts: ['Queue.example'] };
  const { server, logged, send, call } = await openServer(t, broker, options);
  const statusWith = async (headers) => (await send('GET /stations', undefined, { headers })).status;
  const upload = (name, headers) =>
    startRequest(`${server.url}/stations/${name}/produce/single`, { headers });

  await t.test(
    'without options it listens on loopback, with a token that it generates and prints',
    async (t) => {
      const own = await openServer(t, broker, { token: undefined });
      const { url, token, dashboardUrl } = own.server;
      assert.match(url, /^http:\/\/127\.0\.0\.1:\d+$/);
      assert.match(token, /^[\w-]{32}$/);
      assert.equal(dashboardUrl, `${url}/#token=${token}`);
      assert.deepEqual(own.logged, [`The gateway has generated its token: ${dashboardUrl}`]);
      await own.call('GET /stations', undefined, { token });
      assert.deepEqual(logged, []);
    },
  );

  await t.test('only the health check answers without the right token', async () => {
    for (const route of [
      'GET /metrics',
      'GET /stats',
      'GET /nowhere',
      'POST /stations/locked/produce/single',
    ]) {
      for (const token of ['', 'wrong', `${TOKEN}x`]) {
        const { headers } = await assertRefused(send(route, undefined, { token }), 401, 'UNAUTHORIZED');
        assert.equal(headers['www-authenticate'], 'Bearer');
      }
    }
    assert.equal(await broker.findStation('locked'), undefined);
    assert.deepEqual(await call('GET /healthz', undefined, { token: '', headers: { host: 'pod.example' } }), {
      ok: true,
    });
  });

  await t.test('Host must be a loopback name or an allowed one', async () => {
    for (const host of ['localhost:1', '[::1]:1', 'queue.example'])
      assert.equal(await statusWith({ host }), 200, host);
    for (const host of ['other.example', '127.0.0.1.example', 'localhost.example', '192.0.2.1'])
      await assertRefused(
        send('GET /stations', undefined, { headers: { host } }),
        403,
        'FORBIDDEN',
        /allowedHosts/,
      );
  });

  await t.test("Origin must be the server's own or an allowed one", async () => {
    for (const origin of [server.url, 'https://queue.example'])
      assert.equal(await statusWith({ origin }), 200, origin);
    for (const origin of ['https://other.example', 'http://127.0.0.1:1', 'null', ''])
      assert.equal(await statusWith({ origin }), 403, origin);
  });

  await t.test('a body that declares too much is refused before it is sent', async () => {
    for (const expect of [{}, { expect: '100-continue' }]) {
      const { request, reply } = upload('oversized', { 'content-length': 1001, ...expect });
      request.on('continue', () => assert.fail('The body was asked for.')).flushHeaders();
      await assertRefused(reply, 413, 'BODY_TOO_LARGE', /1001 bytes.*1000.*maxBodyBytes/);
      request.destroy();
    }
  });

  await t.test('a chunked body is refused as soon as it is over the limit, and taken up to it', async () => {
    const endless = upload('oversized');
    endless.request.write('a'.repeat(1001));
    await assertRefused(endless.reply, 413, 'BODY_TOO_LARGE');
    endless.request.destroy();
    assert.equal(await broker.findStation('oversized'), undefined);

    const { request, reply } = upload('fitting', { expect: '100-continue' });
    await once(request, 'continue');
    for (const digit of '0123456789') request.write(digit.repeat(100));
    request.end();
    assert.equal((await reply).status, 200);
    assert.deepEqual(await textsIn(broker, 'fitting'), ['0123456789'.replaceAll(/./g, (d) => d.repeat(100))]);
  });

  await t.test(
    'bodies in progress are bounded together, and one that breaks off stores nothing',
    async () => {
      const { request, reply } = upload('broken', { 'content-length': 1000 });
      await new Promise((resolve) => request.write('a'.repeat(999), resolve));
      const status = async () => (await send('POST /stations/x/ack', '{"receipts":[]}'.padEnd(1000))).status;
      await call('GET /stations');
      await until(async () => (await status()) === 429);
      request.destroy();
      await assert.rejects(reply);
      await until(async () => (await status()) === 200);
      assert.equal(await broker.findStation('broken'), undefined);
      assert.deepEqual(logged, []);
    },
  );

  await t.test('with tls it speaks HTTPS, and can ask for a client certificate', async (t) => {
    const { ca, server: own, client } = makeCertificates(tempDir(t));
    const secure = await openServer(t, broker, {
      tls: { key: own.key, cert: own.cert, ca: ca.cert, requestCert: true },
    });
    assert.match(secure.server.url, /^https:/);
    const headers = { origin: secure.server.url };
    await secure.call('GET /stations', undefined, {
      ca: ca.cert,
      key: client.key,
      cert: client.cert,
      headers,
    });
    await assert.rejects(secure.send('GET /stations', undefined, { ca: ca.cert }));
  });

  await t.test('unsafe or wrong options are refused, without showing a secret', async () => {
    for (const [wrong, message] of [
      [{ token: '' }, /^token must/],
      [{ token: 'two secrets' }, /^token must(?!.*secrets)/],
      [{ tls: { key: 'secret' } }, /^tls must(?!.*secret)/],
      [{ tls: { key: 'key.pem', cert: 'cert.pem' } }, /not their paths/],
      [{ copyHeaders: ['Authorization'] }, /credentials/],
      [{ copyHeaders: ['cookie'] }, /credentials/],
      [{ copyHeaders: ['proxy-authorization'] }, /credentials/],
      [{ copyHeaders: ['connection'] }, /one hop/],
      [{ allowedHosts: ['https://queue.example'] }, /without a scheme/],
      [{ basePath: '/queue/' }, /basePath/],
      [{ maxBodyBytes: 10, maxBufferedBytes: 9 }, /at least 10/],
      [{ port: Number(new URL(server.url).port) }, /EADDRINUSE/],
      [{ prot: 1 }, /no option 'prot'/],
    ])
      await assert.rejects(serve(broker, Object.assign({ port: 0 }, wrong)), {
        code: 'INVALID_OPTION',
        message,
      });
    await assert.rejects(serve(Promise.resolve(broker), { port: 0 }), /The broker must be/);
  });
}
