import { closeSync, fdatasyncSync, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import type { Contender, Session, Stage } from '../harness/contender.js';
import { range } from '../workload/batches.js';

export const bareAppends: Contender = {
  name: 'bare append + fdatasync',
  note: 'No queue: one blocking write and one fdatasync for each message.',
  open: async (stage) => openFile(stage, (payloads) => payloads),
};

export const bareWrite: Contender = {
  name: 'bare write + fdatasync',
  note: 'No queue: one blocking write of all the bytes, joined beforehand, and one fdatasync.',
  open: async (stage) => openFile(stage, (payloads) => [Buffer.concat(payloads)]),
};

function openFile({ payloads, tally, dir }: Stage, intoWrites: (payloads: Buffer[]) => Buffer[]): Session {
  const path = join(dir, 'appended');
  return {
    prepare(count) {
      const writes = intoWrites(range(0, count, (index) => payloads.bytes(index)));
      const file = openSync(path, 'a');
      // Keeps the creation of the file out of the first timed sync.
      fdatasyncSync(file);
      return {
        run() {
          for (const bytes of writes) {
            writeSync(file, bytes);
            fdatasyncSync(file);
          }
        },
        finish() {
          closeSync(file);
          const stored = readFileSync(path);
          for (let at = 0; at < stored.length; at += payloads.sizeBytes) {
            tally.readBytes(stored.subarray(at, at + payloads.sizeBytes));
          }
          rmSync(path);
        },
      };
    },
  };
}
