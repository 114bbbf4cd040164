import { closeSync, fdatasyncSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Contender, Stage } from '../harness/contender.js';
import { rateRatio } from '../harness/figures.js';
import { Program, programPath } from '../harness/program.js';
import type { Scenario } from '../harness/scenario.js';
import { ringstation } from '../ringstation/contender.js';
import { withAsyncProduce } from '../ringstation/feeds.js';
import { readBackAndRemove } from '../ringstation/read-back.js';
import { producing } from '../ringstation/rounds.js';
import { batchLength } from '../workload/batches.js';

const FILE_BYTES = 1e9;

function commandPath(): string {
  const manifest = new URL(import.meta.resolve('ringstation/package.json'));
  const { bin } = JSON.parse(readFileSync(manifest, 'utf8')) as { bin: { ringstation: string } };
  return fileURLToPath(new URL(bin.ringstation, manifest));
}

function writeLines({ payloads, dir }: Stage, count: number): string {
  const path = join(dir, `${count}.ndjson`);
  const file = openSync(path, 'w');
  const length = batchLength(payloads);
  for (let from = 0; from < count; from += length)
    writeSync(file, payloads.lines(from, Math.min(from + length, count)));
  // Keeps the writing of this file out of the timed syncs.
  fdatasyncSync(file);
  closeSync(file);
  return path;
}

const command: Contender = {
  name: 'ringstation produce',
  note: 'From the spawn of the process to its exit. It reads the file from the page cache, and checks that each line is JSON.',
  async open(stage) {
    const dataDir = join(stage.dir, 'data');
    const nodeArgs = ['--import', pathToFileURL(programPath('report-peak')).href, commandPath()];
    const files = new Map<number, string>();
    return {
      prepare(count) {
        const file = files.get(count) ?? writeLines(stage, count);
        files.set(count, file);
        let program: Program;
        return {
          run() {
            program = new Program([
              ...nodeArgs,
              'produce',
              'events',
              file,
              '--data-dir',
              dataDir,
              '--json',
              '--quiet',
            ]);
            return program.succeeded();
          },
          async finish() {
            await program.next();
            const peakRssMb = await program.next<number>();
            await readBackAndRemove(dataDir, stage.tally);
            return { peakRssMb };
          },
        };
      },
    };
  },
};

export const cli: Scenario = {
  name: 'cli',
  summary: 'the command line producing a 1 GB NDJSON file, beside the library producing the same lines',
  sizesBytes: [100],
  rounds: 3,
  columns: ['rate', 'peakRssMb'],
  plan({ sizeBytes, scale }) {
    const messages = Math.ceil((FILE_BYTES * scale) / (sizeBytes + 1));
    const ours = { ...command, messages };
    const library = ringstation({
      name: 'library',
      note: 'asyncProduce of Buffers that are in memory already, so it neither reads nor checks them.',
      messages,
      round: producing(withAsyncProduce),
    });
    return {
      contenders: [ours, library],
      figures: [{ of: ours, metric: 'peakRssMb', target: { under: 300 } }, rateRatio(ours, library, 0.5)],
    };
  },
};
