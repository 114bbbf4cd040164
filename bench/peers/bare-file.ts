import { closeSync, fdatasyncSync, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { Contender, Round, Session, Stage } from '../harness/contender.js';
import { range } from '../workload/batches.js';
import { LatencyLog, recordArrival } from '../workload/latency.js';

export const bareAppends: Contender = {
  name: 'bare append + fdatasync',
  note: 'No queue: one blocking write and one fdatasync for each message.',
  open: async (stage) =>
    openFile(
      stage,
      syncingEach((payloads) => payloads),
    ),
};

export const bareWrite: Contender = {
  name: 'bare write + fdatasync',
  note: 'No queue: one blocking write of all the bytes, joined beforehand, and one fdatasync.',
  open: async (stage) =>
    openFile(
      stage,
      syncingEach((payloads) => [Buffer.concat(payloads)]),
    ),
};

export const bareAppendsPaced: Contender = {
  name: 'bare append + fdatasync paced',
  note: 'No queue and no reader: until the sync returns. Messages that fell due meanwhile share the next one.',
  open: async (stage) =>
    openFile(stage, (payloads, append) => {
      const log = new LatencyLog(payloads.length);
      return {
        run: () =>
          log.pace((from, to) => {
            append(Buffer.concat(payloads.slice(from, to)));
            for (let index = from; index < to; index++) recordArrival(log.arrivalsUs, index);
          }),
        finish: () => log.percentiles(),
      };
    }),
};

type FileRound = (payloads: Buffer[], appendAndSync: (bytes: Buffer) => void) => Round;

function syncingEach(intoWrites: (payloads: Buffer[]) => Buffer[]): FileRound {
  return (payloads, append) => {
    const writes = intoWrites(payloads);
    return { run: () => writes.forEach(append) };
  };
}

function openFile({ payloads, tally, dir }: Stage, fileRound: FileRound): Session {
  const path = join(dir, 'appended');
  return {
    prepare(count) {
      const file = openSync(path, 'a');
      // Keeps the creation of the file out of the first timed sync.
      fdatasyncSync(file);
      const round = fileRound(
        range(0, count, (index) => payloads.bytes(index)),
        (bytes) => {
          writeSync(file, bytes);
          fdatasyncSync(file);
        },
      );
      return {
        run: () => round.run(),
        finish() {
          closeSync(file);
          const stored = readFileSync(path);
          for (let at = 0; at < stored.length; at += payloads.sizeBytes) {
            tally.readBytes(stored.subarray(at, at + payloads.sizeBytes));
          }
          rmSync(path);
          return round.finish?.();
        },
      };
    },
  };
}
