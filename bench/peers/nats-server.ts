import { startServer } from './server.js';

/** Resolves to its address, as the clients take it. */
export async function startNats(dir: string): Promise<string> {
  const address = await startServer(
    'nats-server',
    ({ host, port }) => ['--jetstream', '--store_dir', dir, '--addr', host, '--port', `${port}`],
    'Server is ready',
  );
  return `${address.host}:${address.port}`;
}
