import assert from 'node:assert/strict';
import { once } from 'node:events';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Contender, Session, Stage } from '../harness/contender.js';
import { RingLayout, RingProducer } from '../workload/engine-parts.js';
import type { RingReaderData } from './threads/ring-reader.js';

const BATCH_BYTES = 128 * 1024;
const RING_BYTES = 4 * 2 ** 20;
const FEWEST_BATCHES_IN_RING = 3;
const WORD_BYTES = Uint32Array.BYTES_PER_ELEMENT;

export const bareRing: Contender = {
  name: 'bare ring',
  note: "The ceiling in memory: batches through the engine's ring to one thread, which reads them in place. No groups or acks.",
  open: async (stage) => openRing(stage, undefined),
};

export const bareRingOnDisk: Contender = {
  name: 'bare ring + CRC + fdatasync',
  note: "The ceiling on disk: batches through the engine's ring to one thread, which checksums, appends and syncs them, and then reads them. No groups or acks.",
  open: async (stage) => openRing(stage, join(stage.dir, 'batches')),
};

const counter = () => new Int32Array(new SharedArrayBuffer(WORD_BYTES));
const aligned = (bytes: number) => Math.ceil(bytes / 8) * 8;

/** A batch is the number of its payloads, the end of each, and then the payloads. */
function openRing({ payloads, tally }: Stage, path: string | undefined): Session {
  const mostInBatch = Math.ceil(BATCH_BYTES / (WORD_BYTES + payloads.sizeBytes));
  const staged = Buffer.alloc(aligned(WORD_BYTES + mostInBatch * (WORD_BYTES + payloads.sizeBytes)));
  const words = new Uint32Array(staged.buffer);
  const ring = RingLayout.allocate(
    Math.max(RING_BYTES, 2 ** Math.ceil(Math.log2(staged.length * FEWEST_BATCHES_IN_RING))),
  );
  const producer = new RingProducer(ring, 1);
  const [commits, releases] = [counter(), counter()];
  const workerData: RingReaderData = { ring, commits, releases, tally: tally.memory, path };
  const worker = new Worker(new URL('./threads/ring-reader.js', import.meta.url), { workerData });

  function stageBatch(from: number, length: number): Buffer {
    let end = WORD_BYTES * (length + 1);
    words[0] = length;
    for (let row = 0; row < length; row++) {
      const payload = payloads.bytes(from + row);
      staged.set(payload, end);
      words[row + 1] = end += payload.length;
    }
    return staged.subarray(0, aligned(end));
  }

  function publish(batch: Buffer): void {
    for (;;) {
      const seen = Atomics.load(releases, 0);
      const reservation = producer.reserve(batch.length);
      if (reservation) {
        producer.commit(reservation, batch);
        Atomics.add(commits, 0, 1);
        Atomics.notify(commits, 0);
        return;
      }
      Atomics.wait(releases, 0, seen);
    }
  }

  return {
    prepare: (count) => ({
      run() {
        worker.postMessage(Math.ceil(count / mostInBatch));
        for (let from = 0; from < count; from += mostInBatch)
          publish(stageBatch(from, Math.min(mostInBatch, count - from)));
        return once(worker, 'message');
      },
      finish() {
        if (path === undefined) return;
        assert(statSync(path).size > count * payloads.sizeBytes);
        rmSync(path);
      },
    }),
    close: () => worker.terminate(),
  };
}
