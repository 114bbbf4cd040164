import type { Sender } from '../../serving/intake.js';
import { RingstationError } from '../../support/errors.js';
import type { Outcome } from './outcome.js';

/** Tells the sender of a frame what became of its rows, a run at a time. Without a partition, the messages have no sequence yet. */
export function sendReceipts(
  sender: Sender,
  ticket: number,
  outcomes: Outcome[],
  partition: number | undefined,
): void {
  for (let from = 0, to = 1; from < outcomes.length; from = to++) {
    const first = outcomes[from]!;
    if (first instanceof RingstationError) {
      while (isSameRefusal(outcomes[to], first)) to++;
      sender.refused(ticket, from, to, first);
      continue;
    }
    const stored = [first];
    for (let next; (next = outcomes[to]) && !(next instanceof RingstationError); to++) stored.push(next);
    const sequences = stored.map(({ sequence }) => (partition ? sequence : 0));
    sender.sifted(
      ticket,
      from,
      sequences,
      stored.map(({ duplicate }) => (duplicate ? (partition ?? 1) : 0)),
    );
  }
}

const isSameRefusal = (outcome: Outcome | undefined, { message, mayBeStored }: RingstationError): boolean =>
  outcome instanceof RingstationError && outcome.message === message && outcome.mayBeStored === mayBeStored;
