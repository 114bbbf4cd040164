import { handlerError, type RingstationError } from '../../support/errors.js';
import { errorFrom, recordOf } from '../../support/thrown.js';

/** The error that reports what user code has thrown. Never throws, and the result can be sent to another thread. */
export function errorToReport(thrown: unknown): RingstationError {
  try {
    const error = handlerError(thrown);
    if (typeof error.code === 'string') return error;
  } catch {
    // It is one of the broker's own errors with a getter put on it.
  }
  return handlerError(errorFrom(recordOf(thrown)));
}
