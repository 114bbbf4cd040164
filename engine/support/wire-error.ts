import { asRingstationError, type ErrorCode, RingstationError, systemCodeOf } from './errors.js';

/** An error as plain data: structured cloning would drop its code. */
export interface WireError {
  code: ErrorCode;
  message: string;
  stack: string | undefined;
  mayBeStored: boolean;
  cause?: { name: string; message: string; stack: string | undefined; code: string | undefined };
}

export function toWire(thrown: unknown): WireError {
  const { code, message, stack, mayBeStored, cause } = asRingstationError(thrown);
  const wire: WireError = { code, message, stack, mayBeStored };
  if (cause instanceof Error) {
    wire.cause = { name: cause.name, message: cause.message, stack: cause.stack, code: systemCodeOf(cause) };
  }
  return wire;
}

export function fromWire({ code, message, stack, mayBeStored, cause }: WireError): RingstationError {
  const details = cause ? { mayBeStored, cause: Object.assign(new Error(), cause) } : { mayBeStored };
  return Object.assign(new RingstationError(code, message, details), { stack });
}
