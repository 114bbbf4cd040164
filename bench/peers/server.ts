import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { MissingError } from '../harness/missing.js';

export const LOOPBACK = '127.0.0.1';

export interface Address {
  host: string;
  port: number;
}

/** Starts a server on a free loopback port. It ends with the contender's process group. */
export async function startServer(
  program: string,
  argsFor: (address: Address) => string[],
  readyLine: string,
): Promise<Address> {
  const address = { host: LOOPBACK, port: await freePort() };
  const server = spawn(program, argsFor(address), { stdio: ['ignore', 'pipe', 'pipe'] });
  const install = `install it with "apt-get install ${program}" or your system's package manager`;

  return new Promise((resolve, reject) => {
    let log = '';
    for (const output of [server.stdout, server.stderr]) {
      output.on('data', (chunk: Buffer) => {
        log += chunk.toString();
        if (log.includes(readyLine)) resolve(address);
      });
    }
    server.on('error', (error: NodeJS.ErrnoException) => {
      reject(error.code === 'ENOENT' ? new MissingError(`${program} is not on the PATH; ${install}`) : error);
    });
    server.on('close', () => reject(new Error(`${program} ended before it was ready:\n${log}`)));
  });
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, LOOPBACK);
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}
