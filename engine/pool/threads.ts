import { closeSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { MessagePort } from 'node:worker_threads';
import type * as Library from 'piscina';
import { ignore } from '../support/promises.js';
import { threadEntry, YOUNG_HEAP } from '../support/threads.js';
import { messageOf } from '../support/thrown.js';
import { moduleOptionsOf } from './node-options.js';
import { newOutputCounts, printOutput } from './output.js';
import { programPreloads } from './preloads.js';
import type { ThreadData } from './protocol.js';

let library: typeof Library | undefined;

/** Starts a Piscina whose threads do not keep the process alive. */
export async function startThreads(count: number, warn: (message: string) => void): Promise<Library.Piscina> {
  const filename = threadEntry('pool-thread');
  const { Piscina } = (library ??= loadPiscina(filename));
  const workerData: ThreadData = { preloads: programPreloads(), outputCounts: newOutputCounts() };
  // Piscina's default way of waiting would freeze a thread's timers and ports between tasks.
  const piscina = new Piscina({
    filename,
    minThreads: count,
    maxThreads: count,
    atomics: 'disabled',
    execArgv: moduleOptionsOf(process.execArgv).execArgv,
    workerData,
    resourceLimits: YOUNG_HEAP,
    recordTiming: false,
  });
  piscina.setMaxListeners(0);
  piscina.on('workerCreate', neverKeepAlive);
  piscina.on('message', (message: unknown) => printOutput(message, workerData.outputCounts));
  piscina.on('error', (error: unknown) => warn(`An idle pool thread failed: ${messageOf(error)}`));
  return piscina;
}

function loadPiscina(from: string): typeof Library {
  // Node takes a package.json that it once could not open to be missing for good, so a lack of descriptors fails first.
  closeSync(openSync(from, 'r'));
  return createRequire(from)('piscina') as typeof Library;
}

/**
 * A thread has one long task, also while its sinks have nothing to do, and Piscina keeps the process alive for any
 * task. It has no option for that, so this reaches its port. The version is pinned for this reason.
 */
function neverKeepAlive(worker: Record<symbol, { port: MessagePort }>): void {
  const key = Object.getOwnPropertySymbols(worker).find(
    ({ description }) => description === 'Piscina.kWorkerData',
  )!;
  const { port } = worker[key]!;
  port.unref();
  port.ref = ignore;
}
