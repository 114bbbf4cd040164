import assert from 'node:assert/strict';
import { sendInBatches } from '../workload/batches.js';
import { Payloads } from '../workload/payloads.js';
import { call, type Endpoint } from './request.js';
import { answerRequests, given, say } from './talk.js';

export interface Order {
  stationName: string;
  count: number;
}

const { sizeBytes, ...endpoint } = given<Endpoint & { sizeBytes: number }>();
const payloads = new Payloads(sizeBytes);
say('ready');

await answerRequests(({ stationName, count }: Order) =>
  sendInBatches(
    { payloads, count },
    (index) => payloads.text(index),
    async (batch) => {
      const reply = await call(endpoint, `/stations/${stationName}/produce/batch`, batch.join('\n'));
      assert.equal((JSON.parse(reply) as { count: number }).count, batch.length);
    },
  ),
);
