import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { tempDir } from '../helpers/broker.js';

const root = join(import.meta.dirname, '../..');
const bench = join(root, 'bench');

const isInstalled = existsSync(join(bench, 'node_modules/tinybench'));
const skip =
  !isInstalled && !process.env.CI && 'Install the harness with `npm ci --prefix bench --ignore-scripts`.';

/** A clone with the harness and none of its peers. It has no lock files, so its scripts install nothing. */
function cloneWithoutPeers(t) {
  const clone = tempDir(t);
  const filter = (path) => !['node_modules', 'package-lock.json', 'dist', 'data'].includes(basename(path));
  for (const path of ['package.json', 'tsconfig.json', 'scripts', 'bench'])
    cpSync(join(root, path), join(clone, path), { recursive: true, preserveTimestamps: true, filter });
  // A copied folder is new, and would have the package built again.
  utimesSync(join(clone, 'scripts'), 0, 0);
  mkdirSync(join(clone, 'bench/node_modules'));
  for (const path of ['node_modules', 'dist', 'engine', 'workers', 'schemas', 'bench/node_modules/tinybench'])
    symlinkSync(join(root, path), join(clone, path));
  symlinkSync(root, join(clone, 'bench/node_modules/ringstation'));
  return clone;
}

test(
  "the README's npm run bench measures Ringstation, names a missing peer and draws the chart",
  { skip },
  (t) => {
    const [command] = readFileSync(join(root, 'README.md'), 'utf8').match(/^npm run bench[^#\n]*/m);
    const clone = cloneWithoutPeers(t);
    const tiny = '--scenario disk --size 1024 --only "disk asyncProduce,BullMQ" --rounds 1 --round-ms 10';
    // The temporary folder may be in memory, which the harness refuses.
    const paths = `--dir "${join(bench, 'data')}" --chart chart.svg`;

    const report = execSync(`${command} -- ${tiny} ${paths}`, {
      cwd: clone,
      encoding: 'utf8',
      stdio: 'pipe',
    });

    assert.match(report, /^ +Ringstation disk asyncProduce +[1-9][\d,]*\/s /m);
    assert.match(report, /BullMQ, missing: the package bullmq is not installed/);
    assert.match(readFileSync(join(clone, 'chart.svg'), 'utf8'), />Ringstation asyncProduce</);
  },
);
