import { range } from './batches.js';
import { Random } from './random.js';
import type { Tally } from './tally.js';
import { channels } from './vocabulary.js';

export const ORDER_BYTES = 180;
export const TRACE_HEADER = 'trace-id';

const SEED = 0x0bde125;
const KEYS = 5000;

/** Only the fields that a consumer reads. The smallest payloads have no room for an id. */
export interface OrderEvent {
  id?: number;
  note: string;
}

/** A message as an application has it. Each contender serialises it itself. */
export interface Order {
  message: OrderEvent;
  producerPartitionKey: string;
  headers: { channel: string; [TRACE_HEADER]: string };
}

/** An endless series that cycles through the events and their keys, and never repeats a trace id. */
export function orderSeries(texts: string[]): (index: number) => Order {
  const random = new Random(SEED);
  const keys = range(0, KEYS, (index) => `customer-${index}`);
  const parts = texts.map((text) => ({
    event: JSON.parse(text) as OrderEvent,
    key: random.pick(keys),
    channel: random.pick(channels),
    traceStem: range(0, 24, () => random.below(16).toString(16)).join(''),
  }));
  return (index) => {
    const { event, key, channel, traceStem } = parts[index % parts.length]!;
    return {
      message: event,
      producerPartitionKey: key,
      headers: { channel, [TRACE_HEADER]: traceStem + index },
    };
  };
}

/** For the peers that carry one string. JSON escapes tabs and newlines, so they are free to separate. */
export function orderAsLine({ message, producerPartitionKey, headers }: Order): string {
  return `${producerPartitionKey}\t${headers.channel}\t${headers[TRACE_HEADER]}\t${JSON.stringify(message)}`;
}

export function readOrderLine(tally: Tally, line: string): void {
  const keyEnd = line.indexOf('\t');
  const traceStart = line.indexOf('\t', keyEnd + 1) + 1;
  const traceEnd = line.indexOf('\t', traceStart);
  const event = JSON.parse(line.slice(traceEnd + 1)) as OrderEvent;
  tally.readOrder(event, line.slice(0, keyEnd), line.slice(traceStart, traceEnd));
}
