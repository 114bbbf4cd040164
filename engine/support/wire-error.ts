import { asRingstationError, RingstationError, type ErrorCode } from './errors.js';
import { errorFrom, recordOf, type ErrorRecord } from './thrown.js';

/** An error as plain data: structured cloning would drop its code. */
export interface WireError {
  code: ErrorCode;
  message: string;
  stack: string | undefined;
  mayBeStored: boolean;
  cause?: ErrorRecord;
}

export function toWire(thrown: unknown): WireError {
  const { code, message, stack, mayBeStored, cause } = asRingstationError(thrown);
  const wire: WireError = { code, message, stack, mayBeStored };
  if (cause !== undefined) wire.cause = recordOf(cause);
  return wire;
}

export function fromWire({ code, message, stack, mayBeStored, cause }: WireError): RingstationError {
  const details = cause ? { mayBeStored, cause: errorFrom(cause) } : { mayBeStored };
  return Object.assign(new RingstationError(code, message, details), { stack });
}
