// The program that wrote ../v1, kept to show what is in it: node test/format/v1-writer/main.js <new directory>
// Never run it to replace ../v1. A later format version gets a fixture of its own, beside this one.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'ringstation';
import { clockAt } from '../clock.js';
import { cleanRun } from './clean-run.js';
import { DAYS } from './contents.js';
import { firstCrash, lastCrash } from './crashes.js';

const [root, runName] = process.argv.slice(2);
const dataDir = join(root, 'data');

function run(name, expectedEnd) {
  const env = { ...process.env, ...clockAt(DAYS[name]), RUN: name };
  const { status, signal } = spawnSync(process.execPath, [import.meta.filename, root, name], {
    env,
    stdio: 'inherit',
  });
  assert.equal(signal ?? status, expectedEnd);
}

/** Zeroes the newest frame from its payload on, as a power cut in the middle of its write does. */
function tearTail() {
  const path = join(dataDir, 'stations/torn/1/0000000000000001.seg');
  const bytes = readFileSync(path);
  writeFileSync(path, bytes.fill(0, bytes.indexOf('unfinished')));
}

if (runName) {
  const broker = await connect({
    dataDir,
    archiveDir: join(root, 'archive'),
    threads: 1,
    logger: { warn() {} },
    defaults: { station: { retentionValue: Infinity } },
  });
  await { firstCrash, cleanRun, lastCrash }[runName](broker, dataDir);
} else {
  mkdirSync(root);
  run('firstCrash', 'SIGKILL');
  tearTail();
  run('cleanRun', 0);
  run('lastCrash', 'SIGKILL');
  tearTail();
  writeFileSync(join(dataDir, 'stations/torn/1/0000000000000003.seg.tmp'), 'RINGSSEG');
}
