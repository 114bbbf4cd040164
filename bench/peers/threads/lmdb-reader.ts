import { parentPort, workerData } from 'node:worker_threads';
import { readOrderLine } from '../../workload/orders.js';
import { Tally } from '../../workload/tally.js';
import { CONSUMER, openQueue } from '../lmdb-queue.js';
import type { ReaderData } from '../post-message.js';

// As seldom as Ringstation saves its acks, because each save takes the one write lock and a sync.
const SAVE_DELAY_MS = 50;

const { tally: tallyMemory, dir } = workerData as ReaderData;
const tally = new Tally(tallyMemory);
const { root, messages, positions } = openQueue(dir);
let position = 0;
let saveTimer: NodeJS.Timeout | undefined;

function save(): Promise<boolean> {
  clearTimeout(saveTimer);
  saveTimer = undefined;
  return positions.put(CONSUMER, position);
}

function readUpTo(end: number): void {
  if (end <= position) return;
  root.resetReadTxn();
  for (const { value } of messages.getRange({ start: position, end })) readOrderLine(tally, value);
  position = end;
  saveTimer ??= setTimeout(() => void save(), SAVE_DELAY_MS);
}

parentPort?.on('message', (message: number | null | 'save') => {
  if (message === null) parentPort?.postMessage('all read');
  else if (message === 'save') void save().then(() => parentPort?.postMessage('saved'));
  else readUpTo(message);
});
