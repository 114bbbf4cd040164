import assert from 'node:assert/strict';
import type { ConsumeBody, ConsumeReply, CountReply, Envelope, ReceiptsBody } from 'ringstation/http';
import { batchLength, sendConcurrently, sendInBatches } from '../workload/batches.js';
import { cyclingKeys, threeHeaders } from '../workload/envelopes.js';
import { Payloads } from '../workload/payloads.js';
import { Tally, type Totals } from '../workload/tally.js';
import { call, type Endpoint } from './request.js';
import { answerRequests, given, say } from './talk.js';

export interface Order {
  action: keyof typeof actions;
  stationName: string;
  count: number;
}

const MOST_CLIENTS = 64;
// The gateway refuses requests while it buffers too many bytes.
const MOST_BYTES_IN_FLIGHT = 32 * 2 ** 20;

const { sizeBytes, ...endpoint } = given<Endpoint & { sizeBytes: number }>();
const payloads = new Payloads(sizeBytes);
const keyOf = cyclingKeys(1000);

async function postAll(path: string, count: number, body: string, contentType?: string): Promise<void> {
  const reply = JSON.parse(await call(endpoint, path, body, contentType)) as CountReply;
  assert.equal(reply.count, count);
}

function postLines(path: string, count: number, line: (index: number) => string): Promise<void> {
  return sendInBatches({ payloads, count }, line, (batch) =>
    postAll(path, batch.length, batch.join('\n'), 'application/x-ndjson'),
  );
}

function envelope(index: number): Envelope {
  return { message: payloads.text(index), key: keyOf(index), headers: threeHeaders(index) };
}

/** Each batch is acked while the next one is fetched. */
async function receive(stationPath: string, count: number): Promise<Totals> {
  const tally = new Tally();
  const poll = JSON.stringify({
    consumerName: 'reader',
    batchSize: batchLength(payloads),
  } satisfies ConsumeBody);
  const acks: Promise<void>[] = [];
  for (let left = count; left > 0;) {
    const deliveries = JSON.parse(await call(endpoint, `${stationPath}/consume/batch`, poll)) as ConsumeReply;
    assert.notEqual(deliveries.length, 0, `${left} messages never came`);
    for (const { message } of deliveries) tally.readText(message);
    const body: ReceiptsBody = { receipts: deliveries.map(({ receipt }) => receipt) };
    acks.push(postAll(`${stationPath}/ack`, deliveries.length, JSON.stringify(body)));
    left -= deliveries.length;
  }
  await Promise.all(acks);
  return tally.totals();
}

const actions = {
  single: (stationPath, count) =>
    sendConcurrently(
      count,
      (index) => call(endpoint, `${stationPath}/produce/single`, payloads.bytes(index)),
      Math.min(MOST_CLIENTS, Math.ceil(MOST_BYTES_IN_FLIGHT / sizeBytes)),
    ),
  batch: (stationPath, count) =>
    postLines(`${stationPath}/produce/batch`, count, (index) => payloads.text(index)),
  envelopes: (stationPath, count) =>
    postLines(`${stationPath}/produce/batch?envelope=true`, count, (index) =>
      JSON.stringify(envelope(index)),
    ),
  receive,
} satisfies Record<string, (stationPath: string, count: number) => Promise<unknown>>;

say('ready');
await answerRequests(({ action, stationName, count }: Order) =>
  actions[action](`/stations/${stationName}`, count),
);
