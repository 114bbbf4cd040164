// Runs every test, or those whose path contains one of the arguments. Node 20 finds no .ts tests by itself.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');
const filters = process.argv.slice(2);
const files = readdirSync(join(root, 'test'), { recursive: true })
  .map((file) => join('test', file))
  .filter(
    (file) =>
      file.endsWith('.test.ts') && (filters.length === 0 || filters.some((text) => file.includes(text))),
  )
  .toSorted();

if (files.length === 0) throw new Error(`No test file matches ${filters.join(', ')}.`);
const options = [
  '--import=tsx',
  '--test',
  '--test-reporter=spec',
  '--test-timeout=120000',
  `--test-concurrency=${availableParallelism()}`,
];
process.exitCode =
  spawnSync(process.execPath, [...options, ...files], { cwd: root, stdio: 'inherit' }).status ?? 1;
