// The two runs that end in kill -9.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fetchExactly, send, stationOf } from './steps.js';

const SETTLING_MS = 1000;

export async function firstCrash(broker) {
  await stationOf(broker, 'unsynced');
  await send(broker, 'unsynced', ['before the gap']);
  await stationOf(broker, 'torn');
  await send(broker, 'torn', ['first', 'unfinished']);
  process.kill(process.pid, 'SIGKILL');
}

export async function lastCrash(broker, dataDir) {
  const atMostOnce = await broker.consumer({
    stationName: 'jobs',
    consumerName: 'at-most-once',
    deliveryStrategy: 'atMostOnce',
    startConsumeFromSequence: 1,
  });
  await fetchExactly(atMostOnce, 4);
  await sleep(SETTLING_MS);
  const journalPath = join(dataDir, 'journal');
  const journal = readFileSync(journalPath);

  // The journal is put back to before this work, as if its save had not come yet: only the stamps record it.
  await send(broker, 'pipeline', [6, 7]);
  await send(broker, 'failing', ['unrecorded']);
  await broker.produce({ stationName: 'later', message: 'released last', delayMs: 1 });
  await sleep(SETTLING_MS);
  const worker = await broker.consumer({ stationName: 'failing', consumerName: 'worker' });
  for (const message of await fetchExactly(worker, 2))
    if (message.getSequenceNumber() === 5) message.deadLetter('at the last moment');

  // In this run the first function never returns for 8.
  await send(broker, 'pipeline', [8, 9]);
  await broker.detachFunction({ stationName: 'pipeline', name: 'increment' });
  await send(broker, 'pipeline', [10]);
  await send(broker, 'unsynced', ['before the crash']);
  await send(broker, 'torn', ['unfinished']);
  await sleep(SETTLING_MS);
  writeFileSync(journalPath, journal);
  process.kill(process.pid, 'SIGKILL');
}
