// Node sends a thread's next write only when the thread has heard that the last one arrived, which a stuck thread
// never does. Here each write leaves at once. The app thread prints it, so it cannot tear one of the app's own.
import { parentPort } from 'node:worker_threads';
import { ignore } from '../support/promises.js';

const STREAMS = ['stdout', 'stderr'] as const;

interface Output {
  ringstationStream: (typeof STREAMS)[number];
  chunk: string | Uint8Array;
  encoding: BufferEncoding | undefined;
}

/** Writes that come faster than the app thread takes them would starve it. Past this many, a thread waits. */
const MAX_BACKLOG = 1000;
/** An app thread that takes nothing for this long is blocked, and the pool goes on without it. */
const PATIENCE_MS = 100;

/** Shared by a pool: the counts of writes that its threads have sent, and that the app thread has taken. Both wrap. */
export type OutputCounts = Int32Array;
const SENT = 0;
const TAKEN = 1;

export const newOutputCounts = (): OutputCounts => new Int32Array(new SharedArrayBuffer(8));

/** Makes this thread's stdout and stderr send every write before it returns. */
export function forwardOutput(counts: OutputCounts): void {
  let blockedAt: number | undefined;
  const keepPace = (): void => {
    const sent = Atomics.add(counts, SENT, 1);
    const taken = Atomics.load(counts, TAKEN);
    if (((sent - taken) | 0) < MAX_BACKLOG || taken === blockedAt) return;
    if (Atomics.wait(counts, TAKEN, taken, PATIENCE_MS) === 'timed-out') blockedAt = taken;
  };
  for (const name of STREAMS) {
    // oxlint-disable-next-line no-underscore-dangle -- Node's name
    process[name]._writev = (writes: { chunk: string | Buffer; encoding: BufferEncoding }[], done) => {
      for (const { chunk, encoding } of writes) {
        // A view would take its whole buffer along.
        const output: Output =
          typeof chunk === 'string'
            ? { ringstationStream: name, chunk, encoding }
            : { ringstationStream: name, chunk: new Uint8Array(chunk), encoding: undefined };
        parentPort!.postMessage(output, []);
        keepPace();
      }
      done();
    };
  }
}

/** Prints a pool thread's message if it is output. Like `console`, it ignores a stream that cannot be written. */
export function printOutput(message: unknown, counts: OutputCounts): void {
  if (!isOutput(message)) return;
  Atomics.add(counts, TAKEN, 1);
  Atomics.notify(counts, TAKEN);
  const { chunk, encoding } = message;
  const stream = process[message.ringstationStream];
  try {
    stream.write(typeof chunk === 'string' ? Buffer.from(chunk, encoding) : Buffer.from(chunk), (error) => {
      // The event follows the callback, and would end the process if nobody listened.
      if (error && !stream.listeners('error').includes(ignore)) stream.once('error', ignore);
    });
  } catch {
    // A file, or a `write` that the app has replaced, may throw instead.
  }
}

function isOutput(message: unknown): message is Output {
  return STREAMS.some((name) => name === (message as Partial<Output> | null | undefined)?.ringstationStream);
}
