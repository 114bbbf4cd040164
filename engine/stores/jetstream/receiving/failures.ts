// How often each unsettled message has failed. The server's own count includes deliveries that no handler saw.
import type { Failure } from '../../../broker/groups/lanes/progress.js';
import { extrasOf } from '../../../protocol/encoding/values.js';
import { asBuffer } from '../../../support/bytes.js';
import { FAILURES, type StationIdentity } from '../server/names.js';
import type { PlainMessage } from '../server/plain-message.js';
import type { Server } from '../server/server.js';
import { readOne } from '../server/stored.js';
import type { Delivery } from './puller.js';

const subjectOf = ({ id }: StationIdentity, consumer: string, sequence: number | '*'): string =>
  `${FAILURES}.${id}.${consumer}.${sequence}`;

export function failureMessage(
  station: StationIdentity,
  consumer: string,
  sequence: number,
  failure: Failure,
): [subject: string, PlainMessage[]] {
  return [
    subjectOf(station, consumer, sequence),
    [{ ...extrasOf('', ''), data: Buffer.from(JSON.stringify(failure)) }],
  ];
}

/** Looks up the deliveries that have failed before, and sets their `failureId`. */
export async function recallFailures(
  server: Server,
  station: StationIdentity,
  consumer: string,
  deliveries: Delivery[],
): Promise<Map<Delivery, Failure>> {
  const failures = new Map<Delivery, Failure>();
  const recall = async (delivery: Delivery): Promise<void> => {
    const stored = await readOne(server, FAILURES, {
      last_by_subj: subjectOf(station, consumer, delivery.sequence),
    });
    if (!stored) return;
    delivery.failureId = Promise.resolve(stored.sequence);
    failures.set(delivery, JSON.parse(asBuffer(stored.message.data).toString()) as Failure);
  };
  await Promise.all(deliveries.filter(({ isRepeat }) => isRepeat).map(recall));
  return failures;
}

export async function countFailures(
  server: Server,
  station: StationIdentity,
  consumer: string,
): Promise<number> {
  const { state } = await server.ask((manager) =>
    manager.streams.info(FAILURES, { subjects_filter: subjectOf(station, consumer, '*') }),
  );
  return Object.keys(state.subjects ?? {}).length;
}

/** Of one consumer, or of all the station's. */
export async function forgetFailures(
  server: Server,
  station: StationIdentity,
  consumer = '*',
): Promise<void> {
  await server.ask((manager) =>
    manager.streams.purge(FAILURES, { filter: subjectOf(station, consumer, '*') }),
  );
}
