import { ignore } from './deferred.js';

/** Runs `work` one at a time. Each call gets a run that starts after it, and calls that wait together share one. */
export function coalesced(work: () => Promise<void>): () => Promise<void> {
  let current = Promise.resolve();
  let next: Promise<void> | undefined;
  return () =>
    (next ??= current.catch(ignore).then(() => {
      next = undefined;
      return (current = work());
    }));
}
