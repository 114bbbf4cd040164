import { build } from 'esbuild';
import { compiledDir, sourceDir } from './paths.js';

const FOLDERS = ['harness', 'peers', 'ringstation', 'scenarios', 'workload'];

/**
 * Contenders, their threads and their handlers run as plain JavaScript on plain Node. A TypeScript loader would
 * add to their memory, and would map 'ringstation' to the sources instead of the built package.
 */
export async function compileContenders(): Promise<void> {
  await build({
    absWorkingDir: sourceDir,
    entryPoints: ['child.ts', ...FOLDERS.map((folder) => `${folder}/**/*.ts`)],
    outdir: compiledDir,
    target: `node${process.versions.node}`,
  });
}
