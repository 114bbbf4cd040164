import { availableParallelism } from 'node:os';
import type { Scenario } from '../harness/scenario.js';
import { ringstation } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import type { HandlerName } from '../ringstation/pool.js';
import { endToEnd } from '../ringstation/rounds.js';
import { cyclingKeys } from '../workload/envelopes.js';

const ORDERED_PARALLELISM = 256;

const unordered = (work: string, handler: HandlerName, parallelism: number) =>
  ringstation({
    name: `${work} parallelism ${parallelism}`,
    consumer: { parallelism },
    round: endToEnd(inBatches(), handler),
  });

function orderedByKey(keyCount: number) {
  const keyOf = cyclingKeys(keyCount);
  const feed = inBatches((message, index) => ({ message, producerPartitionKey: keyOf(index) }));
  return ringstation({
    name: `I/O ordered by key ×${keyCount}`,
    consumer: { ordered: 'key', parallelism: ORDERED_PARALLELISM },
    round: endToEnd(feed, 'awaitIo'),
  });
}

function orderedByPartition(partitionsNumber: number) {
  // Numbered explicitly, because a round is so short that it may be a single batch.
  const feed = inBatches((message, index) => ({
    message,
    producerPartitionNumber: (index % partitionsNumber) + 1,
  }));
  return ringstation({
    name: `I/O ordered by partition ×${partitionsNumber}`,
    station: { partitionsNumber },
    consumer: { ordered: 'partition', parallelism: ORDERED_PARALLELISM },
    round: endToEnd(feed, 'awaitIo'),
  });
}

export const pool: Scenario = {
  name: 'pool',
  summary: `pool settings for CPU-bound work and for I/O that takes 5 ms (ordered: parallelism ${ORDERED_PARALLELISM})`,
  sizesBytes: [100],
  plan: ({ threads = availableParallelism() }) => ({
    rounds: 3,
    contenders: [
      ...[...new Set([1, threads, threads * 4])].map((parallelism) =>
        unordered('CPU', 'compute', parallelism),
      ),
      ...[1, 16, 256].map((parallelism) => unordered('I/O', 'awaitIo', parallelism)),
      ...[4, 1000].map(orderedByKey),
      ...[1, 4].map(orderedByPartition),
    ],
    figures: [],
  }),
};
