import { startServer, type Address } from './server.js';

export function startRedis(dir: string): Promise<Address> {
  const settings = {
    dir,
    appendonly: 'yes',
    appendfsync: 'always',
    // Snapshots and rewrites would only slow Redis down, and would run on into other contenders' rounds.
    save: '',
    'auto-aof-rewrite-percentage': 0,
  };
  return startServer(
    'redis-server',
    ({ host, port }) =>
      Object.entries({ bind: host, port, ...settings }).flatMap(([name, value]) => [`--${name}`, `${value}`]),
    'Ready to accept connections',
  );
}
