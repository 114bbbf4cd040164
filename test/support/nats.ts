import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { needsProgram } from './needs-program.js';

export const { path: natsPath, skip } = needsProgram('nats-server', 'sudo apt-get install nats-server');

/** A nats-server on a free loopback port. It keeps its port and its files through `kill` and `start`. */
export async function startNats({ config = '', jetstream = true, port = -1 } = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'ringstation-nats-'));
  const configFile = join(directory, 'nats.conf');
  writeFileSync(configFile, `${jetstream ? `jetstream { store_dir: "${directory}" }` : ''}\n${config}`);
  const server = {
    port,
    get address() {
      return `127.0.0.1:${server.port}`;
    },
    async start() {
      const child = (server.child = spawn(natsPath, ['-c', configFile, '-a', '127.0.0.1', '-p', `${server.port}`]));
      server.exited = once(child, 'exit');
      let log = '';
      await new Promise((resolve, reject) => {
        child.stderr.setEncoding('utf8').on('data', (text) => {
          if (!log.includes('Server is ready') && (log += text).includes('Server is ready')) resolve();
        });
        void server.exited.then(() => reject(new Error(`nats-server ended:\n${log}`)));
      });
      server.port = Number(/client connections on 127\.0\.0\.1:(\d+)/.exec(log)[1]);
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
