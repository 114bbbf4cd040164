import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Worker, type WorkerOptions } from 'node:worker_threads';
import { RingstationError } from './errors.js';

const BUILT_FILES = {
  'log-writer': 'log-writer.js',
  'pool-thread': 'pool-entry.cjs',
  compressor: 'compressor.js',
};

export type ThreadName = keyof typeof BUILT_FILES;

/** Frames are freed by young collections. At V8's default size these are so rare that a thread holds 50 MB more. */
export const YOUNG_HEAP = { maxYoungGenerationSizeMb: 12 };

/** The URL of the module that a thread starts from. */
export function threadEntry(name: ThreadName): string {
  // A CommonJS bundle leaves import.meta empty.
  const here = import.meta.url as string | undefined;
  const fromSource = here && new URL(here).pathname.endsWith('.ts');
  const entry =
    here && new URL(`../../workers/${fromSource ? `from-source.js?${name}` : BUILT_FILES[name]}`, here);
  if (entry && existsSync(fileURLToPath(entry))) return entry.href;
  throw new RingstationError(
    'THREAD_FILE_MISSING',
    `Ringstation starts its threads from its own files, and workers/${BUILT_FILES[name]} is not beside it. ` +
      'If this program is bundled, leave the package out of the bundle (esbuild: --external:ringstation).',
  );
}

/** Starts one of the engine's own threads, which take none of the program's Node options. */
export function startThread(name: ThreadName, options: WorkerOptions): Worker {
  const source = `import(${JSON.stringify(threadEntry(name))})`;
  return new Worker(source, {
    ...options,
    name: `ringstation ${name}`,
    eval: true,
    execArgv: [],
    resourceLimits: YOUNG_HEAP,
  });
}
