// How often each unsettled message has failed. The server's own count includes deliveries that no handler saw.
import { extrasOf } from '../../backend/encoding.js';
import type { Failure } from '../../group/progress.js';
import { asBuffer } from '../../support/bytes.js';
import { RingstationError } from '../../support/errors.js';
import { FAILURES, type StationIdentity } from '../server/names.js';
import type { PlainMessage } from '../server/plain-message.js';
import type { Server } from '../server/server.js';
import { readOne } from '../server/stored.js';
import type { ClusterStation } from '../station/cluster-station.js';

const subjectOf = ({ id }: StationIdentity, consumer: string, sequence: number | '*'): string =>
  `${FAILURES}.${id}.${consumer}.${sequence}`;

/** Resolves to the id of the record, or to undefined if it could not be stored. */
export async function saveFailure(
  station: ClusterStation,
  consumer: string,
  sequence: number,
  failure: Failure,
): Promise<number | undefined> {
  const [outcome] = await station.outlets.sendTo(
    FAILURES,
    ...failureMessage(station, consumer, sequence, failure),
  );
  return outcome instanceof RingstationError ? undefined : outcome!.sequence;
}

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

export async function loadFailure(
  station: ClusterStation,
  consumer: string,
  sequence: number,
): Promise<{ id: number; failure: Failure } | undefined> {
  const stored = await readOne(station.server, FAILURES, {
    last_by_subj: subjectOf(station, consumer, sequence),
  });
  return (
    stored && {
      id: stored.sequence,
      failure: JSON.parse(asBuffer(stored.message.data).toString()) as Failure,
    }
  );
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
