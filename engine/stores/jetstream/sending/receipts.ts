import type { Sender } from '../../../broker/intake/ring-owners.js';
import { RingstationError, toWire } from '../../../support/errors.js';
import type { PublishResult } from './backlog.js';

/** Tells the sender of a frame what became of its rows, a run at a time. Without a partition, the messages have no sequence yet. */
export function sendReceipts(
  sender: Sender,
  ticket: number,
  results: PublishResult[],
  partition: number | undefined,
): void {
  for (let from = 0, to = 1; from < results.length; from = to++) {
    const first = results[from]!;
    if (first instanceof RingstationError) {
      while (isSameRefusal(results[to], first)) to++;
      sender.channel.tell('refused', ticket, from, to, toWire(first));
      continue;
    }
    const stored = [first];
    for (let next; (next = results[to]) && !(next instanceof RingstationError); to++) stored.push(next);
    const sequences = stored.map(({ sequence }) => (partition ? sequence : 0));
    sender.channel.tell(
      'storedEach',
      ticket,
      from,
      sequences,
      stored.map(({ duplicate }) => (duplicate ? (partition ?? 1) : 0)),
    );
  }
}

const isSameRefusal = (
  result: PublishResult | undefined,
  { message, mayBeStored }: RingstationError,
): boolean =>
  result instanceof RingstationError && result.message === message && result.mayBeStored === mayBeStored;
