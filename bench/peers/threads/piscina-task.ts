import { workerData } from 'piscina';
import { Tally } from '../../workload/tally.js';

const tally = new Tally(workerData as SharedArrayBuffer);

export default function readBatch(batch: string[]): void {
  for (const payload of batch) tally.readText(payload);
}
