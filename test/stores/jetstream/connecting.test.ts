import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join as joinPath } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { inspect } from 'node:util';
import { connect } from 'ringstation';
import { defer, tempDir } from '../../helpers/broker.js';
import { makeCertificates } from '../../helpers/certificates.js';
import { textOf } from '../../helpers/lists.js';
import { skip, startNats } from '../../helpers/nats.js';
import { startProgram } from '../../helpers/program.js';
import { until } from '../../helpers/until.js';
import { fill, join, ownNats, PATIENT, SHOUT, textsIn } from './support.js';

const SECRET = 'hunter2-secret';

/** As docs/jetstream.md lists them. */
const DOCUMENTED = JSON.stringify([
  'ringstation.>',
  'ringstation_catalog.>',
  'ringstation_failures.>',
  'ringstation_catalog_changed',
  'ringstation_owner.>',
  'ringstation_work.>',
  '$JS.API.>',
  '$JS.ACK.>',
  '_INBOX.>',
]);

const ACCOUNTS = `
  authorization { timeout: 30 }
  accounts {
    apps { jetstream: enabled, users: [
      { user: app, password: "${SECRET}", permissions: { publish: ${DOCUMENTED}, subscribe: ${DOCUMENTED} } },
      { user: guest, password: "${SECRET}", permissions: { publish: ["ringstation.>"] } },
    ] }
    plain { users: [{ user: plain, password: "${SECRET}" }] }
  }`;

const tlsConfig = ({ certFile, keyFile }, ca) =>
  `tls { cert_file: "${certFile}", key_file: "${keyFile}", ca_file: "${ca.certFile}", verify: true, timeout: 30 }`;

async function assertRefused(options, code, message) {
  const warnings = [];
  const logger = { warn: (...parts) => warnings.push(parts) };
  const given = options.constructor === Object ? { ...PATIENT, logger, ...options } : options;
  const error = await connect(given).then(
    (broker) => broker.close(),
    (thrown) => thrown,
  );
  assert.equal(error?.code, code, error?.message);
  assert.match(error.message, message);
  const everything = inspect([error, warnings], { depth: Infinity, showHidden: true, maxStringLength: null });
  assert.doesNotMatch(everything, /hunter2|PRIVATE KEY/);
}

async function assertWorks(t, options, stationName) {
  const { broker, warnings } = await join(t, options);
  await fill(broker, stationName, ['hello']);
  assert.deepEqual(await textsIn(broker, stationName), ['hello']);
  assert.equal(broker.isConnected(), true);
  assert.deepEqual(warnings, []);
}

async function listen(t, onSocket) {
  const server = createServer((socket) => {
    socket.on('error', () => {});
    defer(t, () => socket.destroy());
    onSocket(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => server.close());
  return `127.0.0.1:${server.address().port}`;
}

describe('connecting to NATS', { skip, concurrency: true }, () => {
  const directory = tempDir({ after });
  let own, foreign, client, withAccounts, withToken, withTls;
  before(async () => {
    mkdirSync(joinPath(directory, 'foreign'));
    own = makeCertificates(directory);
    foreign = makeCertificates(joinPath(directory, 'foreign'));
    client = { caFile: own.ca.certFile, certFile: own.client.certFile, keyFile: own.client.keyFile };
    [withAccounts, withToken, withTls] = await Promise.all(
      [ACCOUNTS, `authorization { token: "${SECRET}", timeout: 30 }`, tlsConfig(own.server, own.ca)].map(
        (config) => startNats({ config }),
      ),
    );
  });
  after(() => Promise.all([withAccounts, withToken, withTls].map((nats) => nats.stop())));

  test('a token works, by host name and port', (t) =>
    assertWorks(t, { host: 'localhost', port: withToken.port, connectionToken: SECRET }, 'token'));

  test('mutual TLS works by host name', (t) =>
    assertWorks(t, { host: 'localhost', port: withTls.port, ...client }, 'named'));

  test('mutual TLS works by IP address', (t) =>
    assertWorks(t, { servers: `tls://${withTls.address}`, ...client }, 'numbered'));

  test('a password works, and the documented permissions suffice', async (t) => {
    const { broker, warnings } = await join(t, {
      servers: [withAccounts.address],
      username: 'app',
      password: SECRET,
    });
    const orders = await broker.station({ name: 'orders' });
    await broker.attachFunction({ stationName: 'orders', name: 'shout', module: SHOUT });
    await broker.attachSink({ stationName: 'orders', name: 'keep', toStation: 'archive' });
    await broker.produce({ stationName: 'orders', message: 'a', delayMs: 1 });
    const consumer = await broker.consumer({
      stationName: 'orders',
      consumerName: 'c',
      ordered: 'partition',
    });
    const seen = [];
    await consumer.consume((message) => {
      if (seen.push(textOf(message)) === 1) message.nack();
      else if (seen.length === 2) message.deadLetter('no good');
    });
    await until(() => orders.resendDeadLetters());
    await broker.idle();
    assert.deepEqual(seen, ['a!', 'a!', 'a!']);
    assert.deepEqual(await textsIn(broker, 'archive'), ['a!']);
    await orders.destroy();
    assert.deepEqual(
      warnings.filter(({ event }) => event === 'connection'),
      [],
    );
  });

  test('wrong or missing credentials, and a missing permission, are AUTH_FAILED', async () => {
    const [servers, wrong] = [withAccounts.address, `${SECRET}-wrong`];
    await assertRefused({ servers, username: 'app', password: wrong }, 'AUTH_FAILED', /refused the cred/);
    await assertRefused({ servers: withToken.address, connectionToken: wrong }, 'AUTH_FAILED', /refused/);
    await assertRefused({ servers }, 'AUTH_FAILED', /username and password, connectionToken/);
    await assertRefused({ servers, username: 'guest', password: SECRET }, 'AUTH_FAILED', /\$JS\.API/);
  });

  test("a server's certificate that is untrusted or for another name is TLS_FAILED", async (t) => {
    const untrusting = { servers: withTls.address, ...client, caFile: foreign.ca.certFile };
    await assertRefused(untrusting, 'TLS_FAILED', /certificate.*caFile/);
    const { address } = await ownNats(t, { config: tlsConfig(own.misnamed, own.ca), jetstream: false });
    await assertRefused({ servers: address, ...client }, 'TLS_FAILED', /does not match/);
  });

  test("a client's certificate that is missing or untrusted is TLS_FAILED", async () => {
    const trusting = { servers: withTls.address, caFile: client.caFile, timeoutMs: 5000 };
    const { certFile, keyFile } = foreign.client;
    await Promise.all(
      [trusting, { ...trusting, certFile, keyFile }].map((options) =>
        assertRefused(options, 'TLS_FAILED', /client's certificate/),
      ),
    );
  });

  test('a file that cannot be read or used is TLS_FAILED', async () => {
    const options = { servers: withTls.address, ...client };
    await assertRefused({ ...options, caFile: joinPath(directory, 'none') }, 'TLS_FAILED', /caFile.*ENOENT/);
    await assertRefused({ ...options, certFile: directory }, 'TLS_FAILED', /certFile.*EISDIR/);
    await assertRefused({ ...options, keyFile: SECRET }, 'TLS_FAILED', /keyFile.*ENOENT/);
    await assertRefused({ ...options, keyFile: own.server.keyFile }, 'TLS_FAILED', /key values mismatch/);
  });

  test('a server without TLS gets no credentials when TLS is wanted', () =>
    assertRefused(
      { servers: `tls://${withToken.address}`, connectionToken: SECRET },
      'TLS_FAILED',
      /does not support 'tls'/,
    ));

  test('no server, and one that is not NATS, are CONNECTION_FAILED', async (t) => {
    const stopped = await ownNats(t, { jetstream: false });
    await stopped.kill();
    const refused = (servers, message, more) =>
      assertRefused({ servers, connectionToken: SECRET, ...more }, 'CONNECTION_FAILED', message);
    await refused(stopped.address, /No NATS server answers at 127\.0\.0\.1:\d+ \(connection refused/);
    await refused(await listen(t, (socket) => socket.write('220 mail\r\n')), /unexpected response/);
    await refused(await listen(t, (socket) => socket.end()), /closed the connection/);
    await refused(await listen(t, () => {}), /timeout/, { timeoutMs: 100 });
  });

  test('a server or an account without JetStream is JETSTREAM_UNAVAILABLE', async (t) => {
    const { address } = await ownNats(t, { jetstream: false });
    await assertRefused({ servers: address }, 'JETSTREAM_UNAVAILABLE', /--jetstream/);
    const plain = { servers: withAccounts.address, username: 'plain', password: SECRET };
    await assertRefused(plain, 'JETSTREAM_UNAVAILABLE', /for this account/);
  });

  test('the error for a bad option shows no secret', async () => {
    const servers = withToken.address;
    const url = `nats://app:${SECRET}@${servers}`;
    for (const [options, message] of [
      [url, /must be an object, and are a string/],
      [[{ servers, password: SECRET }], /must be an object, and are a list/],
      [{ host: url }, /without credentials/],
      [{ servers: [servers, `${SECRET}@${servers}`] }, /without credentials/],
      [{ servers, username: 'app', password: Buffer.from(SECRET) }, /password must be a string/],
      [{ servers, username: { user: 'app', pass: SECRET } }, /username must be a string/],
      [{ servers, connectionToken: [SECRET] }, /connectionToken must be a string/],
      [{ servers, password: SECRET }, /needs the option username/],
      [{ servers, username: 'app', password: SECRET, connectionToken: SECRET }, /exclude each other/],
      [{ servers, token: SECRET }, /has no option 'token'/],
      [{ servers, ...client, keyFile: own.client.key }, /not its contents/],
      [{ servers, ...client, keyFile: new URL(`data:,${SECRET}`) }, /path of a PEM file/],
      [{ password: SECRET }, /Give host or servers/],
    ])
      await assertRefused(options, 'INVALID_OPTION', message);
  });

  test('only a broker with a server loads the NATS client', async (t) => {
    const run = async (options) => {
      const env = { ...process.env, NODE_DEBUG: 'module,esm' };
      const url = new URL('brief-app.mjs', import.meta.url);
      const { code, stderr } = await startProgram(t, url, [JSON.stringify(options)], { env }).exited;
      assert.equal(code, 0);
      return stderr.includes('@nats-io');
    };
    assert.equal(await run({ dataDir: tempDir(t) }), false);
    assert.equal(await run({ ...PATIENT, servers: withToken.address, connectionToken: SECRET }), true);
  });
});
