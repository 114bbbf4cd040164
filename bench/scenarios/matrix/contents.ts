import type { Contender } from '../../harness/contender.js';
import type { RoundBuilder } from '../../ringstation/contender.js';
import {
  inBatches,
  oneAtATime,
  withAsyncProduce,
  type Envelope,
  type Feed,
} from '../../ringstation/feeds.js';
import { endToEnd } from '../../ringstation/rounds.js';
import { range } from '../../workload/batches.js';
import { cyclingKeys, threeHeaders } from '../../workload/envelopes.js';
import { cell } from './cell.js';

function cellsFedBy(
  feedOf: (envelope: Envelope) => Feed,
  asyncProduce: true | undefined,
  suffix: string,
): Contender[] {
  const sending =
    (form: (json: string) => unknown): RoundBuilder =>
    (rig) => {
      const messages = range(0, rig.payloads.distinct, (index) => form(rig.payloads.text(index)));
      return endToEnd(feedOf((_, index) => ({ message: messages[index % messages.length], asyncProduce })))(
        rig,
      );
    };
  const keyOf = cyclingKeys(1000);
  const withKeys = feedOf((message, index) => ({
    message,
    producerPartitionKey: keyOf(index),
    asyncProduce,
  }));
  const withHeaders = feedOf((message, index) => ({ message, headers: threeHeaders(index), asyncProduce }));
  const withIds = feedOf((message, index) => ({ message, msgId: `order-${index}`, asyncProduce }));
  const keyed = endToEnd(withKeys, 'readKey');
  const messages = 250_000;
  return [
    cell(`strings${suffix}`, { round: sending(String) }),
    cell(`objects${suffix}`, { messages, round: sending(JSON.parse) }),
    cell(`keys${suffix}`, { round: keyed }),
    cell(`ordered keys${suffix}`, { messages, round: keyed, consumer: { ordered: 'key' } }),
    cell(`keys over 16 partitions${suffix}`, { messages, round: keyed, station: { partitionsNumber: 16 } }),
    cell(`three headers${suffix}`, { messages, round: endToEnd(withHeaders, 'readHeaders') }),
    cell(`msgIds${suffix}`, { messages, round: endToEnd(withIds) }),
  ];
}

export function contentCells(): Contender[] {
  const delayed = oneAtATime((message) => ({ message, delayMs: 1, asyncProduce: true }));
  return [
    ...cellsFedBy(oneAtATime, true, ''),
    ...cellsFedBy(inBatches, undefined, ' by produceBatch'),
    cell('read as JSON', { messages: 250_000, round: endToEnd(withAsyncProduce, 'readJson') }),
    cell('delayed by 1 ms', { messages: 100_000, round: endToEnd(delayed) }),
  ];
}
