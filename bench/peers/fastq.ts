import fastq from 'fastq';
import type { Session, Stage } from '../harness/contender.js';
import { sendInBatches } from '../workload/batches.js';

export function openWithPromises({ payloads, tally }: Stage): Session {
  const queue = fastq.promise(async (payload: Buffer) => tally.readBytes(payload), 1);
  const run = (count: number) =>
    sendInBatches(
      { payloads, count },
      (index) => queue.push(payloads.bytes(index)),
      // With one task at a time, the last to be pushed is the last to finish.
      async (completions) => completions.at(-1),
    );
  return { prepare: (count) => ({ run: () => run(count) }) };
}

export function openWithCallbacks({ payloads, tally }: Stage): Session {
  const queue = fastq((payload: Buffer, done: fastq.done) => {
    tally.readBytes(payload);
    done(null);
  }, 1);
  return {
    prepare: (count) => ({
      run() {
        for (let index = 0; index < count; index++) queue.push(payloads.bytes(index));
      },
    }),
  };
}
