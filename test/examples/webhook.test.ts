import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { defer, openBroker, tempDir } from '../helpers/broker.js';
import { sorted } from '../helpers/lists.js';
import { until } from '../helpers/until.js';
import { startExample, startFromSource } from './example.js';

/** The service that deliveries are forwarded to. `statusFor` gives each answer. */
async function startService(t, statusFor) {
  const calls = [];
  const server = createServer((incoming, response) => {
    void text(incoming).then(async (body) => {
      calls.push({ id: incoming.headers['x-delivery-id'], body, atMs: performance.now() });
      response.writeHead(await statusFor(calls.at(-1))).end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => server.close().closeAllConnections());
  return { calls, args: ['--forward-to', `http://127.0.0.1:${server.address().port}`] };
}

async function startWebhook(t, dataDir, args = []) {
  const program = startExample(t, 'webhook', ['--port', '0', '--data-dir', dataDir, ...args]);
  const [, url] = await until(() => {
    assert.equal(program.child.exitCode, null, program.stderr);
    return /Listening on (\S+)\n/.exec(program.stdout);
  });
  const post = async (id, body = '{}') =>
    (await fetch(url, { method: 'POST', headers: { 'x-delivery-id': id }, body })).status;
  const stop = (signal = 'SIGTERM') => (program.child.kill(signal), program.exited);
  return { program, url, post, stop };
}

async function storedIn(t, dataDir) {
  const { broker } = await openBroker(t, { dataDir });
  const [station] = await broker.stations();
  const { messages, groups } = await station.stats();
  return { messages, lag: groups[0].lag };
}

test('it listens on loopback, and stores only well-formed deliveries, once each', async (t) => {
  const dataDir = tempDir(t);
  const { program, url, post, stop } = await startWebhook(t, dataDir);
  assert.match(url, /^http:\/\/127\.0\.0\.1:/);
  assert.equal((await fetch(url)).status, 405);
  assert.equal((await fetch(url, { method: 'POST', body: '{}' })).status, 400);
  assert.equal(await post('x'.repeat(201)), 400);
  assert.equal(await post('large', Buffer.alloc(1024 * 1024 + 1)), 413);

  const statuses = await Promise.all([post('a'), post('a'), post('a')]);
  assert.deepEqual(sorted(statuses), [200, 200, 202]);
  await until(() => program.stdout.includes('Processed a'));
  assert.equal((await stop()).code, 0);
  assert.deepEqual(await storedIn(t, dataDir), { messages: 1, lag: 0 });
});

test('an answered delivery and its id survive kill -9', async (t) => {
  const dataDir = tempDir(t);
  const stuck = await startService(t, () => new Promise(() => {}));
  const first = await startWebhook(t, dataDir, stuck.args);
  assert.equal(await first.post('a', '{"city":"Zürich"}'), 202);
  await first.stop('SIGKILL');

  const service = await startService(t, () => 200);
  const second = await startWebhook(t, dataDir, service.args);
  assert.equal(await second.post('a'), 200);
  const { id, body } = await until(() => service.calls[0]);
  assert.deepEqual({ id, body }, { id: 'a', body: '{"city":"Zürich"}' });
});

test('a failing delivery is retried ever more slowly, becomes a dead letter, and can be resent', async (t) => {
  const dataDir = tempDir(t);
  let status = 503;
  const { calls, args } = await startService(t, () => status);
  const first = await startWebhook(t, dataDir, [...args, '--attempts', '4', '--retry-ms', '100']);
  await first.post('a');
  await until(() => first.program.stderr.includes('Gave up on a'));
  assert.equal(calls.length, 4);
  // Jitter takes at most a fifth off each wait.
  for (const [index, waitMs] of [100, 200, 400].entries())
    assert.ok(calls[index + 1].atMs - calls[index].atMs >= 0.75 * waitMs);
  await first.stop();

  status = 200;
  const second = await startWebhook(t, dataDir, [...args, '--resend-dead-letters']);
  assert.match(second.program.stdout, /Dead letters sent again: 1/);
  await until(() => calls.length === 5);
});

test('a delivery that no retry can mend becomes a dead letter at once', async (t) => {
  const { calls, args } = await startService(t, () => 422);
  const { program, post } = await startWebhook(t, tempDir(t), args);
  await post('garbled', '{"order":');
  await post('refused');
  await until(() => program.stderr.includes('Gave up on garbled: The body is not JSON.'));
  await until(() => program.stderr.includes('Gave up on refused: The service answered 422'));
  assert.equal(calls.length, 1);
});

test('SIGTERM lets a request and a handler that are under way finish', async (t) => {
  const dataDir = tempDir(t);
  let mayAnswer = false;
  const { calls, args } = await startService(t, () => until(() => mayAnswer && 200));
  const { program, url, post, stop } = await startWebhook(t, dataDir, args);
  await post('running');
  await until(() => calls.length === 1);
  const upload = request(url, {
    method: 'POST',
    headers: { 'x-delivery-id': 'running', expect: '100-continue' },
  });
  await once(upload, 'continue');

  const exited = stop();
  await until(() => program.stdout.includes('Stopping'));
  const [response] = await once(upload.end('{}'), 'response');
  assert.deepEqual([response.statusCode, response.headers.connection], [200, 'close']);
  mayAnswer = true;

  assert.equal((await exited).code, 0);
  assert.deepEqual(await storedIn(t, dataDir), { messages: 1, lag: 0 });
});

test('a port that is taken is named, and the program ends', async (t) => {
  const { port } = new URL((await startService(t, () => 200)).args[1]);
  const { code, stderr } = await startFromSource(t, 'webhook', ['--port', port, '--data-dir', tempDir(t)])
    .exited;
  assert.equal(code, 1);
  assert.match(stderr, /^listen EADDRINUSE/);
});
