import { types } from 'node:util';
import { messageOf, recordOf } from './thrown.js';

export { messageOf, show } from './thrown.js';

/** Each code is explained in docs/errors.md. */
export type ErrorCode =
  | 'INVALID_OPTION'
  | 'INVALID_NAME'
  | 'INVALID_MESSAGE'
  | 'INVALID_SCHEMA'
  | 'SCHEMA_VIOLATION'
  | 'UNSUPPORTED'
  | 'CLOSED'
  | 'READ_ONLY'
  | 'CONNECTION_FAILED'
  | 'AUTH_FAILED'
  | 'TLS_FAILED'
  | 'JETSTREAM_UNAVAILABLE'
  | 'MESSAGE_TOO_LARGE'
  | 'QUEUE_FULL'
  | 'PRODUCE_TIMEOUT'
  | 'STATION_FULL'
  | 'BACKPRESSURE_CYCLE'
  | 'TOO_MANY_IDS'
  | 'TOO_MANY_STATIONS'
  | 'TOO_MANY_THREADS'
  | 'STATION_DESTROYED'
  | 'GROUP_DELETED'
  | 'GROUP_CONFLICT'
  | 'CONSUMER_BUSY'
  | 'NOT_FOUND'
  | 'HANDLER_LOAD_FAILED'
  | 'HANDLER_FAILED'
  | 'DEADLINE_EXCEEDED'
  | 'DIRECTORY_LOCKED'
  | 'DISK_FULL'
  | 'STORAGE_FAILED'
  | 'CORRUPT_DATA'
  | 'NEWER_FORMAT'
  | 'THREAD_FILE_MISSING'
  | 'WRITER_DIED'
  | 'INTERNAL';

export class RingstationError extends Error {
  override readonly name = 'RingstationError';
  readonly code: ErrorCode;
  /** Set when a produce fails: true if the message may be in the station anyway, so a retry could double it. */
  readonly mayBeStored: boolean;

  constructor(code: ErrorCode, message: string, details: { cause?: unknown; mayBeStored?: boolean } = {}) {
    super(message, 'cause' in details ? { cause: details.cause } : undefined);
    this.code = code;
    this.mayBeStored = details.mayBeStored ?? false;
  }
}

export const isRingstationError = (thrown: unknown): thrown is RingstationError =>
  isA(RingstationError, thrown);

/** A proxy, also one among its prototypes, may throw even when it is asked for its class. */
function isA<Instance>(kind: new (...args: never[]) => Instance, thrown: unknown): thrown is Instance {
  try {
    return !types.isProxy(thrown) && thrown instanceof kind;
  } catch {
    return false;
  }
}

export function systemCodeOf(thrown: unknown): string | undefined {
  const { code } = recordOf(thrown);
  return typeof code === 'string' ? code : undefined;
}

/** Whether it, or its cause, is a lack of file descriptors. The call that met it has changed nothing. */
export function isOutOfDescriptors(thrown: unknown): boolean {
  const { code, cause } = recordOf(thrown);
  return [code, cause?.code].some((either) => either === 'EMFILE' || either === 'ENFILE');
}

export const isDiskFull = (thrown: unknown): boolean => asRingstationError(thrown).code === 'DISK_FULL';

/** Whether a failure to read may pass. Damage, and a file that is missing, do not. */
export function mayPass(thrown: unknown): boolean {
  const { code, cause } = asRingstationError(thrown);
  return code === 'STORAGE_FAILED' && systemCodeOf(cause) !== 'ENOENT';
}

/** Names an error of the operating system; anything else that was not foreseen is a bug. */
export function asRingstationError(thrown: unknown): RingstationError {
  if (isRingstationError(thrown)) return thrown;
  const details = { cause: thrown };
  const systemCode = systemCodeOf(thrown);
  if (systemCode === 'ENOSPC' || systemCode === 'EDQUOT') {
    const message = `The disk is full (${messageOf(thrown)}). Writes resume when there is room.`;
    return new RingstationError('DISK_FULL', message, details);
  }
  if (isA(Error, thrown) && 'syscall' in thrown) {
    return new RingstationError('STORAGE_FAILED', `A file operation failed: ${messageOf(thrown)}`, details);
  }
  return new RingstationError('INTERNAL', `Unexpected failure: ${messageOf(thrown)}`, details);
}

/** Keeps the thrower's own message and stack, which are what a reader of the error needs. */
export function handlerError(thrown: unknown): RingstationError {
  const error = isRingstationError(thrown)
    ? new RingstationError(thrown.code, messageOf(thrown), thrown)
    : new RingstationError('HANDLER_FAILED', messageOf(thrown), { cause: thrown });
  error.stack = recordOf(thrown).stack ?? error.stack;
  return error;
}
