import { RingstationError, show } from './errors.js';

export const brokerClosed = (): RingstationError =>
  new RingstationError('CLOSED', 'The broker is closed. Call connect() for a new one.');

export const stationDestroyed = (name?: string): RingstationError =>
  new RingstationError(
    'STATION_DESTROYED',
    `${name ? `Station "${name}"` : 'The station'} was destroyed. Create it again, with new producers and consumers.`,
  );

export const produceTimedOut = (station: string, mayBeStored: boolean): RingstationError =>
  new RingstationError(
    'PRODUCE_TIMEOUT',
    `Station "${station}" did not confirm the message within ackWaitSec: it is full, or its disk or cluster is slow. ` +
      (mayBeStored
        ? 'The message may still be stored, so retry with a msgId.'
        : 'The message was not stored.'),
    { mayBeStored },
  );

export const invalid = (name: string, expected: string, value: unknown): RingstationError =>
  new RingstationError('INVALID_OPTION', `${name} must be ${expected}, and is ${show(value)}.`);

export const loadError = (message: string, cause?: unknown): RingstationError =>
  new RingstationError('HANDLER_LOAD_FAILED', message, cause === undefined ? {} : { cause });

export const notInStation = (station: string, kind: string, name: string): RingstationError =>
  new RingstationError('NOT_FOUND', `Station "${station}" has no ${kind} "${name}".`);

export const groupDeleted = (name: string): RingstationError =>
  new RingstationError('GROUP_DELETED', `The group "${name}" was deleted. A new consumer creates it again.`);

export const tooManyStations = (name: string, maxStations: number): RingstationError =>
  new RingstationError(
    'TOO_MANY_STATIONS',
    `Station "${name}" would be one more than maxStations (${maxStations}). Destroy a station, or raise the limit.`,
  );

export const readOnly = (): RingstationError =>
  new RingstationError(
    'READ_ONLY',
    'This broker was opened with readOnly, so it only browses. Connect without that option to produce, consume or change anything.',
  );

export const letterWithoutStep = (id: number, step: string): RingstationError =>
  new RingstationError(
    'NOT_FOUND',
    `Dead letter ${id} belongs to ${show(step)}, which was deleted or detached. Bring that back, or drop the letter.`,
  );
