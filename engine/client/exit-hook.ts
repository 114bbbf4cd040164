import { timers } from '../support/time.js';

/** `isOutOfWork` says that the thread has nothing left to do, so that its exit is no crash. */
type ExitHook = (isOutOfWork: boolean) => void;

const hooks = new Set<ExitHook>();
let isOutOfWork = false;

/** Returns its remover. All hooks share one listener, however many brokers the thread has open. */
export function addExitHook(hook: ExitHook): () => void {
  if (hooks.add(hook).size === 1) process.on('exit', runExitHooks).on('beforeExit', noteOutOfWork);
  return () => {
    if (hooks.delete(hook) && hooks.size === 0)
      process.off('exit', runExitHooks).off('beforeExit', noteOutOfWork);
  };
}

function runExitHooks(): void {
  for (const hook of hooks) hook(isOutOfWork);
}

function noteOutOfWork(): void {
  isOutOfWork = true;
  // This runs only if another listener gives the thread more to do.
  timers.setImmediate(() => (isOutOfWork = false)).unref();
}
