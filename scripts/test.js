// Runs every test, or those whose path contains one of the arguments. Node 20 finds no .ts tests by itself.
// With --name, only the tests whose title has those words: npm test -- --name 'guarantee 5'
// The tests' processes inherit this one's --import=tsx.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { basename, join, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { run } from 'node:test';
import { spec } from 'node:test/reporters';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';

// Starting tsx costs more than many a file's tests, so files in these folders share a process.
// Such a file has no top-level await, and leaves nothing changed in its process.
const SHARING_FOLDERS =
  'api crash delivery docs frame group log pool ring scripts station support-code'.split(' ');
const FILES_PER_PROCESS = 4;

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

/** A module for each process: the file itself, or one that imports several. */
function entriesFor(testFiles) {
  const scratch = mkdtempSync(join(tmpdir(), 'ringstation-tests-'));
  process.on('exit', () => rmSync(scratch, { recursive: true }));
  const sharing = testFiles.filter((file) => SHARING_FOLDERS.includes(file.split(sep)[1]));
  const entries = testFiles.filter((file) => !sharing.includes(file));
  while (sharing.length > 0) {
    const batch = sharing.splice(0, FILES_PER_PROCESS);
    const entry = join(
      scratch,
      `${entries.length}-${batch.map((file) => basename(file, '.test.ts')).join('+')}.mjs`,
    );
    writeFileSync(entry, batch.map((file) => `import "${pathToFileURL(file).href}";\n`).join(''));
    entries.push(entry);
  }
  return entries;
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

const events = run({
  files: entriesFor(files),
  testNamePatterns: name ? [name] : undefined,
  timeout: 180_000,
  // One more than the cores, which fills the time that a test spends waiting.
  concurrency: availableParallelism() + 1,
});
events.on('test:fail', ({ todo }) => {
  if (!todo) process.exitCode = 1;
});
await pipeline(events, withoutUnnamed, new spec(), process.stdout, { end: false });
