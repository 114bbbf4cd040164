// The commands are written once for all targets, so most of their tests run in this process, on one gateway.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { serve } from 'ringstation/http';
import { segmentedStation } from '../log/segmented-station.js';
import { flipBit } from '../log/stored.js';
import { defer, openBroker } from '../helpers/broker.js';
import { operating } from './operating.js';
import { producing } from './producing.js';
import { reading } from './reading.js';
import { assertFails, startInProcess, TOKEN } from './scene.js';

test('through a gateway', async (t) => {
  const { broker } = await openBroker(t);
  const server = await serve(broker, { port: 0, token: TOKEN, basePath: '/queue' });
  defer(t, server.close);
  const start = (line, options) => startInProcess(`${server.url}/`, line, options);
  const cli = (line, options) => start(line, options).exited;
  for (const topic of [operating, producing, reading])
    await t.test(topic.name, (t) => topic(t, { broker, cli, start }));

  await t.test('--archive-dir is refused, because the server has its own', async () => {
    await assertFails(cli('ls --archive-dir archive'), 2, /--archive-dir goes with a data directory/);
  });

  await t.test('lines whose reply is lost are reported as uncertain', async (t) => {
    const relay = await listening(t, async (request, response) => {
      if (request.method === 'POST') return request.socket.destroy();
      const headers = { authorization: request.headers.authorization };
      response.end(await (await fetch(server.url + request.url, { headers })).text());
    });
    await broker.station({ name: 'unsure' });
    const { exited } = startInProcess(relay, 'produce unsure', { stdin: 'a\nb\n' });
    const { stdout } = await assertFails(exited, 1, /No answer/);
    assert.match(stdout, /May or may not be stored: lines 1 to 2\n +Not stored: line 3 and later/);
  });
});

test('a station that cannot be opened is destroyed through the gateway, once that is confirmed', async (t) => {
  const { dataDir, reopen } = await segmentedStation(t, { compression: false });
  flipBit(join(dataDir, 'stations/events/station'), 'fsync');
  const { broker } = await reopen();
  const server = await serve(broker, { port: 0, token: TOKEN, log() {} });
  defer(t, server.close);
  const cli = (line) => startInProcess(server.url, line).exited;
  await assertFails(cli('station destroy events'), 2, /"events", with its damaged files.*--yes/);
  await assert.rejects(broker.findStation('events'), { code: 'CORRUPT_DATA' });
  assert.equal((await cli('station destroy events --yes')).code, 0);
  assert.equal(await broker.findStation('events'), undefined);
});

test('an address that is no gateway is named as the cause', async (t) => {
  const url = await listening(t, (_, response) => response.writeHead(404).end('<h1>Gone</h1>'));
  await assertFails(startInProcess(url, 'stats orders').exited, 1, /status 404, and not as a Ringstation/);
  const withPassword = startInProcess(url.replace('//', '//me:secret@'), 'ls').exited;
  assert.doesNotMatch((await assertFails(withPassword, 2, /no user or password/)).stderr, /secret/);
});

async function listening(t, listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(t, () => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
