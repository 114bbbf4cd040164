import { AsyncResource } from 'node:async_hooks';

const TYPE = 'RingstationHandler';
const root = new AsyncResource(TYPE);

/** Runs the engine's own code outside the AsyncLocalStorage context of whichever user code has set it off. */
export function inRootContext(work: () => void): void {
  root.runInAsyncScope(work);
}

/** Call from the root context. What the handler enters with `enterWith` stays with its own call. */
export function inOwnContext<First, Second>(
  handler: (first: First, second: Second) => unknown,
  first: First,
  second: Second,
): unknown {
  return new AsyncResource(TYPE).runInAsyncScope(handler, undefined, first, second);
}
