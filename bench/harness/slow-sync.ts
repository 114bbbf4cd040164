import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { UsageError } from './options.js';
import { sourceDir } from './paths.js';

// Far longer than a sync of /dev/null takes by itself.
const PROBE_MS = 100;
const PROBE = `
  const startMs = performance.now();
  fs.fdatasync(fs.openSync('/dev/null'), () => process.exit(performance.now() - startMs < ${PROBE_MS} ? 1 : 0));
`;

/** Builds a library in `dir`, and returns the variables under which each sync of a process takes `syncMs` longer. */
export function slowSyncEnvironment(syncMs: number, dir: string): NodeJS.ProcessEnv {
  if (process.platform !== 'linux')
    throw new UsageError('--sync-ms needs Linux, because it uses LD_PRELOAD.');

  const library = join(dir, 'slow-sync.so');
  const source = join(sourceDir, 'harness/slow-sync.c');
  const compiler = spawnSync('cc', ['-O2', '-shared', '-fPIC', '-o', library, source, '-ldl']);
  if (compiler.status !== 0) {
    const reason = compiler.error?.message ?? String(compiler.stderr);
    throw new UsageError(`--sync-ms needs a working C compiler named cc on the PATH: ${reason}`);
  }

  const slowedBy = (ms: number) => ({
    LD_PRELOAD: `${library} ${process.env.LD_PRELOAD ?? ''}`,
    BENCH_SYNC_MS: `${ms}`,
    // A sync through io_uring passes the C library by.
    UV_USE_IO_URING: '0',
  });
  const probe = spawnSync(process.execPath, ['-e', PROBE], {
    env: { ...process.env, ...slowedBy(PROBE_MS) },
  });
  if (probe.status !== 0) {
    throw new UsageError(
      `--sync-ms cannot slow this Node's syncs. It needs a dynamically linked Node, and no space or colon in ${library}.`,
    );
  }
  return slowedBy(syncMs);
}
