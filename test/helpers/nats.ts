import { execFileSync, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { needsProgram } from './needs-program.js';

const program = needsProgram('nats-server', 'sudo apt-get install nats-server');
export const { skip } = program;

const version = skip
  ? ''
  : /v(\S+)/.exec(execFileSync(program.path, ['-v'], { encoding: 'utf8' }).split(':')[1])[1];

export const isAtLeast = (wanted) => version.localeCompare(wanted, 'en', { numeric: true }) >= 0;

/** For the `skip` of a test that needs this version of the server, or a later one. */
export const skipBefore = (wanted) =>
  skip || (!isAtLeast(wanted) && `needs nats-server ${wanted}: set NATS_SERVER_PATH to the path of one`);

/** Below those that the system gives out, so that no other test takes it while its server is dead. */
export async function freePort() {
  const port = randomInt(20_000, 32_768);
  const probe = createServer().listen(port, '127.0.0.1');
  const isFree = await once(probe, 'listening').then(
    () => true,
    () => false,
  );
  await once(probe.close(), 'close');
  return isFree ? port : freePort();
}

/**
 * A nats-server on a free loopback port. It keeps its port and its files through `kill` and `start`.
 * `settings` go into its jetstream block.
 */
export async function startNats({ config = '', jetstream = true, settings = '', port = 0 } = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'ringstation-nats-'));
  const configFile = join(directory, 'nats.conf');
  writeFileSync(
    configFile,
    `${jetstream ? `jetstream { store_dir: "${directory}"\n${settings} }` : ''}\n${config}`,
  );
  const server = {
    port: port || (await freePort()),
    get address() {
      return `127.0.0.1:${server.port}`;
    },
    async start() {
      const child = (server.child = spawn(program.path, [
        '-c',
        configFile,
        '-a',
        '127.0.0.1',
        '-p',
        `${server.port}`,
      ]));
      server.exited = once(child, 'exit');
      let log = '';
      await new Promise((resolve, reject) => {
        child.stderr.setEncoding('utf8').on('data', (text) => {
          if (!log.includes('Server is ready') && (log += text).includes('Server is ready')) resolve();
        });
        void server.exited.then(() => reject(new Error(`nats-server ended:\n${log}`)));
      });
    },
    async kill() {
      server.child.kill('SIGKILL');
      await server.exited;
    },
    async stop() {
      await server.kill();
      rmSync(directory, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

/** A cluster of three, of which `count` start at once and the rest at `grow`. It resolves before they have a leader. */
export async function startNatsCluster({ count = 3 } = {}) {
  // Each must know the others' ports before any of them starts.
  const addresses = (await Promise.all([1, 2, 3].map(freePort))).map((port) => `127.0.0.1:${port}`);
  // A current server elects no first leader until it has met every server that its routes name.
  const routes = JSON.stringify(addresses.slice(0, count).map((address) => `nats://${address}`));
  const nodes = [];
  const grow = async () => {
    const name = `node-${nodes.length + 1}`;
    const config = `server_name: ${name}\ncluster { name: test, listen: "${addresses[nodes.length]}", routes: ${routes} }`;
    nodes.push(Object.assign(await startNats({ config }), { name }));
  };
  while (nodes.length < count) await grow();
  return {
    nodes,
    grow,
    servers: nodes.map(({ address }) => address),
    stop: () => Promise.all(nodes.map((node) => node.stop())),
  };
}
