import { once } from 'node:events';
import { closeSync, createReadStream, fdatasyncSync, openSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { batchLength, type Load } from './batches.js';

const READ_BYTES = 4 * 2 ** 20;

export function writeLines(path: string, { payloads, count }: Load): void {
  const file = openSync(path, 'w');
  const length = batchLength(payloads);
  for (let from = 0; from < count; from += length)
    writeSync(file, payloads.lines(from, Math.min(from + length, count)));
  // Keeps the writing of this file out of the timed syncs.
  fdatasyncSync(file);
  closeSync(file);
}

export async function readLines(path: string, read: (line: string) => void): Promise<void> {
  const lines = createInterface(createReadStream(path, { highWaterMark: READ_BYTES }));
  await once(lines.on('line', read), 'close');
}
