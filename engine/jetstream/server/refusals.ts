// Tells JetStream's refusals from the failures that pass.
import { JetStreamApiError } from '@nats-io/jetstream';
import { InvalidArgumentError, PermissionViolationError } from '@nats-io/transport-node';
import { asRingstationError, messageOf, RingstationError } from '../../support/errors.js';

/** JetStream's own error numbers. */
export const API = {
  noConsumer: 10_014,
  notForAccount: 10_039,
  noMessageToDelete: 10_043,
  messageTooLarge: 10_054,
  deleteFailed: 10_057,
  streamExists: 10_058,
  noStream: 10_059,
  wrongLastSequence: 10_071,
  notEnabled: 10_076,
  storeFailed: 10_077,
};

/** No leader, not the leader, a leader that is behind, and a stream or consumer whose servers are away. */
const PASSING = [10_008, 10_009, 10_063, 10_118, 10_119];

/** Its limits on memory and disk, for the account and for the server. */
const OUT_OF_SPACE = [10_002, 10_023, 10_028, 10_047];

export const apiCodeOf = (error: unknown): number | undefined =>
  error instanceof JetStreamApiError ? error.code : undefined;

/** Undefined if asking again may help. */
export function refusalIn(error: unknown, maxPayloadBytes: number): RingstationError | undefined {
  const { cause } = error as Error;
  const denial = [error, cause].find((each) => each instanceof PermissionViolationError);
  if (denial)
    return new RingstationError('AUTH_FAILED', `The NATS user lacks a permission: ${denial.message}`);
  if (error instanceof InvalidArgumentError && error.message.includes('max_payload')) {
    const message = `With its headers, the message is more than the server's max_payload (${maxPayloadBytes} bytes). Split it, or raise that limit.`;
    return new RingstationError('MESSAGE_TOO_LARGE', message);
  }
  if (error instanceof TypeError || error instanceof InvalidArgumentError) return asRingstationError(error);
  const code = apiCodeOf(error);
  if (code === undefined || PASSING.includes(code)) return undefined;
  const said = `JetStream refused: ${messageOf(error)} (error ${code}).`;
  if (code === API.noStream || code === API.noConsumer) return new RingstationError('NOT_FOUND', said);
  if (code === API.messageTooLarge) return new RingstationError('MESSAGE_TOO_LARGE', said);
  if (OUT_OF_SPACE.includes(code))
    return new RingstationError(
      'DISK_FULL',
      `${said} Give it more storage or more servers, or ask for less.`,
    );
  return new RingstationError('STORAGE_FAILED', said);
}
