// Runs every test, or those whose path contains one of the arguments. Node 20 finds no .ts tests by itself.
// With --name, only the tests whose title has those words: npm test -- --name 'guarantee 5'
import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';
import { parseArgs } from 'node:util';

const { values, positionals: paths } = parseArgs({
  options: { name: { type: 'string' } },
  allowPositionals: true,
});
// "guarantee 1" is not found in "guarantee 10".
const name =
  values.name && new RegExp(`${values.name.replaceAll(/[$()*+.?[\\\]^{|}]/g, '\\$&')}(?!\\d)`, 'i');

process.chdir(join(import.meta.dirname, '..'));
const files = readdirSync('test', { recursive: true })
  .map((file) => join('test', file))
  .filter((file) => file.endsWith('.test.ts'))
  .filter((file) => paths.length === 0 || paths.some((text) => file.includes(text)))
  .filter((file) => !name || name.test(readFileSync(file, 'utf8')))
  .toSorted();

if (files.length === 0) {
  console.error(`No test file matches: ${process.argv.slice(2).join(' ')}`);
  process.exit(1);
}

/** Node 20 reports every test that --name leaves out as skipped. */
async function* withoutUnnamed(events) {
  let started;
  for await (const event of events) {
    if (event.type === 'test:start') {
      if (started) yield started;
      started = event;
      continue;
    }
    const isLeftOut = event.data.skip === 'test name does not match pattern';
    if (!isLeftOut) yield* started ? [started, event] : [event];
    started = undefined;
  }
}

// The process of each file inherits this.
process.execArgv.push('--import=tsx');
const events = run({
  files,
  testNamePatterns: name ? [name] : undefined,
  timeout: 120_000,
  // One more than the cores, which fills the time that a test spends waiting.
  concurrency: availableParallelism() + 1,
});
events.on('test:fail', ({ todo }) => {
  if (!todo) process.exitCode = 1;
});
await pipeline(events, withoutUnnamed, new spec(), process.stdout, { end: false });
