// One life of a process that is ended by kill -9. The first fills the station, and each later one reopens it.
import assert from 'node:assert/strict';
import { connect } from 'ringstation';
import { sendInBatches } from '../workload/batches.js';
import { Payloads } from '../workload/payloads.js';
import { Tally, type Totals } from '../workload/tally.js';
import { answerRequests, given } from './talk.js';

export interface Contents {
  dataDir: string;
  sizeBytes: number;
  sealedCount: number;
  tailCount: number;
  hasIds: boolean;
}

export type Life = { type: 'fill' } | { type: 'reopen'; earlierReopenings: number; readCount: number };

export interface Reopening {
  elapsedMs: number;
  totals: Totals;
}

const HOUR_MS = 3_600_000;

const { dataDir, sizeBytes, sealedCount, tailCount, hasIds } = given<Contents>();
// Compression would change the directory from one round to the next, and so would ids that expire.
const options = { name: 'events', compression: false, idempotencyWindowMs: HOUR_MS };
const stationName = options.name;
const idOf = (part: string, index: number) => (hasIds ? `${part}-${index}` : undefined);

async function fill(): Promise<void> {
  const payloads = new Payloads(sizeBytes);
  const broker = await connect({ dataDir });
  const station = await broker.station(options);
  const producer = await broker.producer({ stationName });
  const write = (part: string, count: number) =>
    sendInBatches(
      { payloads, count },
      (index) => ({ message: payloads.bytes(index), msgId: idOf(part, index) }),
      (batch) => producer.produceBatch(batch),
    );
  await write('sealed', sealedCount);
  await station.compact();
  await write('tail', tailCount);
}

async function reopen(earlierReopenings: number, readCount: number): Promise<Reopening> {
  const startMs = performance.now();
  const broker = await connect({ dataDir });
  const { sequence } = await broker.produce({
    stationName,
    message: 'again',
    msgId: idOf('again', earlierReopenings),
  });
  const elapsedMs = performance.now() - startMs;

  const station = await broker.station(options);
  assert.equal(sequence, sealedCount + tailCount + earlierReopenings + 1);
  assert.equal((await station.stats()).messages, sequence);
  if (hasIds)
    assert((await broker.produce({ stationName, message: '', msgId: idOf('sealed', 0) })).duplicate);
  const tally = new Tally();
  for (const message of await station.read({ from: sealedCount + 1, limit: readCount }))
    tally.readBytes(message.getData());
  return { elapsedMs, totals: tally.totals() };
}

await answerRequests((life: Life) =>
  life.type === 'fill' ? fill() : reopen(life.earlierReopenings, life.readCount),
);
