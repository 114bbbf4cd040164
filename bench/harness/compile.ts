import { build } from 'esbuild';
import { compiledDir, sourceDir } from './paths.js';

const FOLDERS = ['harness', 'peers', 'programs', 'ringstation', 'scenarios', 'workload'];

/**
 * Contenders, their threads and their handlers run as plain JavaScript on plain Node. A TypeScript loader would
 * add to their memory, and would map 'ringstation' to the sources instead of the built package.
 */
export async function compileContenders(): Promise<void> {
  const common = {
    absWorkingDir: sourceDir,
    outbase: '.',
    outdir: compiledDir,
    target: `node${process.versions.node}`,
  };
  await build({
    ...common,
    entryPoints: ['child.ts', ...FOLDERS.map((folder) => `${folder}/**/*.ts`)],
  });
  // The package exports neither its ring nor its checksum, so those come from the sources.
  await build({
    ...common,
    entryPoints: ['workload/engine-parts.ts'],
    bundle: true,
    format: 'esm',
    platform: 'node',
  });
}
