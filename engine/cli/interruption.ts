import { constants } from 'node:os';

export const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Aborts on Ctrl-C, SIGTERM or a hang-up, with the name of the signal as the reason. */
export function interruptOnSignals(): AbortController {
  const interruption = new AbortController();
  // The listeners stay: under npm one Ctrl-C arrives twice, and the second must not cut the clean-up short.
  for (const name of ENDING_SIGNALS) process.on(name, () => interruption.abort(name));
  return interruption;
}

/** What a shell reports for a program that the signal has ended. */
export function exitCodeAfter({ reason }: AbortSignal): number {
  return 128 + constants.signals[reason as NodeJS.Signals];
}

/** Stops waiting for `work` when the signal aborts, and then rejects with its reason. */
export function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
