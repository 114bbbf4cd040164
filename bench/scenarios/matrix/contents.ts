import type { Contender } from '../../harness/contender.js';
import type { RoundBuilder } from '../../ringstation/contender.js';
import { cyclingKeys, oneAtATime, withAsyncProduce } from '../../ringstation/feeds.js';
import { endToEnd } from '../../ringstation/rounds.js';
import { range } from '../../workload/batches.js';
import type { Payloads } from '../../workload/payloads.js';
import { cell } from './cell.js';

const asyncProduce = true;

function sending(form: (payloads: Payloads, index: number) => unknown): RoundBuilder {
  return (rig) => {
    const messages = range(0, rig.payloads.distinct, (index) => form(rig.payloads, index));
    return endToEnd(oneAtATime((_, index) => ({ message: messages[index % messages.length], asyncProduce })))(
      rig,
    );
  };
}

export function contentCells(): Contender[] {
  const keyOf = cyclingKeys(1000);
  const keyed = endToEnd(
    oneAtATime((message, index) => ({ message, producerPartitionKey: keyOf(index), asyncProduce })),
    'readKey',
  );
  const withHeaders = oneAtATime((message, index) => ({
    message,
    headers: { 'content-type': 'application/json', source: 'checkout', 'trace-id': `trace-${index}` },
    asyncProduce,
  }));
  const withIds = oneAtATime((message, index) => ({ message, msgId: `order-${index}`, asyncProduce }));
  return [
    cell('strings', { round: sending((payloads, index) => payloads.text(index)) }),
    cell('objects', { round: sending((payloads, index) => JSON.parse(payloads.text(index))) }),
    cell('read as JSON', { round: endToEnd(withAsyncProduce, 'readJson') }),
    cell('keys', { round: keyed }),
    cell('keys, in order', { round: keyed, consumer: { ordered: 'key' } }),
    cell('keys, 16 partitions', { round: keyed, station: { partitionsNumber: 16 } }),
    cell('three headers', { round: endToEnd(withHeaders, 'readHeaders') }),
    cell('msgIds', { round: endToEnd(withIds) }),
  ];
}
