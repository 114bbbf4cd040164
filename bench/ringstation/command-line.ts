import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { WireMessage } from 'ringstation/http';
import type { Contender, Stage } from '../harness/contender.js';
import { Program, programPath } from '../harness/program.js';
import { readLines, writeLines } from '../workload/line-files.js';
import { assertAllAcked, openBroker, STATION_NAME } from './contender.js';
import { withAsyncProduce } from './feeds.js';
import { readBackAndRemove } from './read-back.js';

// Each round is a new process, so only the page cache of its code can be warmed.
const warmUpMessages = 1;

function commandLine(command: string, dataDir: string, more: string[]): string[] {
  const manifest = new URL(import.meta.resolve('ringstation/package.json'));
  const { bin } = JSON.parse(readFileSync(manifest, 'utf8')) as { bin: { ringstation: string } };
  const path = fileURLToPath(new URL(bin.ringstation, manifest));
  return [path, command, STATION_NAME, '--data-dir', dataDir, '--quiet', ...more];
}

/** Rounds of one size share what `make` leaves at the path. A round of another size replaces it. */
function keptAt(path: string, make: (count: number) => unknown): (count: number) => Promise<void> {
  let keptCount: number | undefined;
  return async (count) => {
    if (count === keptCount) return;
    rmSync(path, { recursive: true, force: true });
    await make(count);
    keptCount = count;
  };
}

export function produceCommand(name: string, flags: string[] = []): Contender {
  return {
    name: `Ringstation ${name}`,
    note: 'From the spawn of the process to its exit. It reads the file from the page cache, and checks that each line is JSON.',
    warmUpMessages,
    async open({ payloads, tally, dir }) {
      const [input, dataDir] = [join(dir, 'input.ndjson'), join(dir, 'data')];
      const keepInput = keptAt(input, (count) => writeLines(input, { payloads, count }));
      const reportingPeak = ['--import', pathToFileURL(programPath('report-peak')).href];
      const nodeArgs = [...reportingPeak, ...commandLine('produce', dataDir, [input, '--json', ...flags])];
      let program: Program;
      return {
        async prepare(count) {
          await keepInput(count);
          return {
            run: () => (program = new Program(nodeArgs)).succeeded(),
            async finish() {
              await program.next();
              const peakRssMb = await program.next<number>();
              await readBackAndRemove(dataDir, tally);
              return { peakRssMb };
            },
          };
        },
      };
    },
  };
}

interface Printing {
  command: 'consume' | 'tail';
  isJson?: boolean;
  /** The harness then copies the pipe to the file. */
  isPiped?: boolean;
}

export function printCommand(name: string, { command, isJson, isPiped }: Printing): Contender {
  const payloadOf = isJson ? (line: string) => (JSON.parse(line) as WireMessage).message : String;
  return {
    name: `Ringstation ${name}`,
    note: `From the spawn of the process to its exit. It prints a backlog to a ${isPiped ? 'pipe' : 'file'}.`,
    warmUpMessages,
    async open(stage) {
      const [output, dataDir] = [join(stage.dir, 'output'), join(stage.dir, 'data')];
      const keepBacklog = keptAt(dataDir, (count) => fill(stage, dataDir, count));
      let rounds = 0;
      return {
        async prepare(count) {
          await keepBacklog(count);
          const fromStart = command === 'tail' ? ['--from', '1'] : ['--group', `reader-${++rounds}`];
          const nodeArgs = commandLine(command, dataDir, isJson ? [...fromStart, '--json'] : fromStart);
          return {
            run: () => printTo(output, nodeArgs, isPiped),
            async finish() {
              await readLines(output, (line) => stage.tally.readText(payloadOf(line)));
              rmSync(output);
              if (command === 'consume') await assertAllAckedIn(dataDir);
            },
          };
        },
      };
    },
  };
}

async function fill({ payloads }: Stage, dataDir: string, count: number): Promise<void> {
  const broker = await openBroker({ dataDir });
  await withAsyncProduce({ producer: await broker.producer({ stationName: STATION_NAME }), payloads, count });
  await broker.close();
}

async function printTo(path: string, nodeArgs: string[], isPiped = false): Promise<void> {
  const file = createWriteStream(path);
  await once(file, 'open');
  const child = spawn(process.execPath, nodeArgs, { stdio: ['ignore', isPiped ? 'pipe' : file, 'inherit'] });
  child.stdout?.pipe(file, { end: false });
  assert.deepEqual(await once(child, 'close'), [0, null]);
  await finished(file.end());
}

async function assertAllAckedIn(dataDir: string): Promise<void> {
  const broker = await openBroker({ dataDir, readOnly: true });
  await assertAllAcked((await broker.findStation(STATION_NAME))!);
  await broker.close();
}
