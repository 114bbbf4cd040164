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
    `Station "${station}" did not confirm the message within ackWaitSec: it is full, or its disk is slow. ` +
      (mayBeStored
        ? 'The message may still be stored, so retry with a msgId.'
        : 'The message was not stored.'),
    { mayBeStored },
  );

export const invalid = (name: string, expected: string, value: unknown): RingstationError =>
  new RingstationError('INVALID_OPTION', `${name} must be ${expected}, and is ${show(value)}.`);

export const loadError = (message: string, cause?: unknown): RingstationError =>
  new RingstationError('HANDLER_LOAD_FAILED', message, cause === undefined ? {} : { cause });
