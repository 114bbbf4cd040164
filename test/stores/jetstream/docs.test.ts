import assert from 'node:assert/strict';
import { join as joinPath } from 'node:path';
import { test } from 'node:test';
import { openBroker } from '../../helpers/broker.js';
import { readPage, ROOT, startProgramIn } from '../../helpers/docs.js';
import { skip } from '../../helpers/nats.js';
import { startCommandLine } from '../../helpers/program.js';
import { bare, fill, ownCluster } from './support.js';

test('the program and the command in docs/jetstream.md run as written', { skip }, async (t) => {
  const { servers } = await ownCluster(t, { isFormed: true });
  const { manager } = await bare(t, servers);
  const env = { NATS_SERVERS: servers.join(), RINGSTATION_NATS_TOKEN: 'token' };
  const text = readPage('docs/jetstream.md');

  const { program, directory } = startProgramIn(t, text, env);
  assert.deepEqual(await program.exited, { code: 0, signal: null, stdout: 'billing order 1\n', stderr: '' });

  const { broker } = await openBroker(t, { dataDir: joinPath(directory, 'data') });
  await fill(broker, 'events', ['1', '2']);
  await broker.close();
  const command = joinPath(ROOT, JSON.parse(readPage('package.json')).bin.ringstation);
  const line = text.match(/```sh\n(.*?)```/s)[1].replace('npx ringstation', `node "${command}"`);
  const { code, stdout, stderr } = await startCommandLine(t, line, {
    cwd: directory,
    env: { ...process.env, ...env },
  }).exited;
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^events +2 /m);

  for (const station of ['orders', 'events']) {
    const stream = await manager.streams.find(`ringstation.${station}.1`);
    assert.equal((await manager.streams.info(stream)).config.num_replicas, 3);
  }
});
