import { writeSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { crc32, RingDrainer } from '../../workload/engine-parts.js';
import { Tally } from '../../workload/tally.js';

export interface RingReaderData {
  ring: SharedArrayBuffer;
  /** Each side waits for the other's counter to change. */
  commits: Int32Array;
  releases: Int32Array;
  tally: SharedArrayBuffer;
  path: string | undefined;
}

const MOST_BYTES_A_SYNC = 4 * 2 ** 20;

const { ring, commits, releases, path, tally: tallyMemory } = workerData as RingReaderData;
const tally = new Tally(tallyMemory);
const drainer = new RingDrainer(ring);

function nextBatch(): Buffer {
  for (;;) {
    const seen = Atomics.load(commits, 0);
    const record = drainer.peek();
    if (record) return record.bytes;
    Atomics.wait(commits, 0, seen);
  }
}

function release(): void {
  drainer.release();
  Atomics.add(releases, 0, 1);
  Atomics.notify(releases, 0);
}

function read(batch: Uint8Array): void {
  const { buffer, byteOffset } = batch;
  const words = new Uint32Array(buffer, byteOffset, batch.length / Uint32Array.BYTES_PER_ELEMENT);
  const length = words[0]!;
  let start = Uint32Array.BYTES_PER_ELEMENT * (length + 1);
  for (let row = 1; row <= length; row++) {
    tally.readBytes(new Uint8Array(buffer, byteOffset + start, words[row]! - start));
    start = words[row]!;
  }
}

function readInPlace(batches: number): void {
  for (let left = batches; left > 0; left--) {
    read(nextBatch());
    release();
  }
}

/** While one group of batches is being synced, the one before it is read and the one after it is written. */
async function storeAndRead(batches: number, filePath: string): Promise<void> {
  const file = await open(filePath, 'w');
  let earlier = { group: [] as Buffer[], synced: Promise.resolve() };
  for (let left = batches; left > 0 || earlier.group.length > 0;) {
    const group: Buffer[] = [];
    for (let bytes = 0; left > 0 && bytes < MOST_BYTES_A_SYNC; left--) {
      const batch = Buffer.from(nextBatch());
      release();
      crc32(batch);
      bytes += writeSync(file.fd, batch);
      group.push(batch);
    }
    await earlier.synced;
    const synced = file.datasync();
    earlier.group.forEach(read);
    earlier = { group, synced };
  }
  await file.close();
}

async function serve(batches: number): Promise<void> {
  if (path === undefined) readInPlace(batches);
  else await storeAndRead(batches, path);
  parentPort?.postMessage('all read');
}

parentPort?.on('message', (batches: number) => void serve(batches));
