import { once } from 'node:events';
import { promisify } from 'node:util';
import ThreadStream from 'thread-stream';
import type { Session, Stage } from '../harness/contender.js';
import { batchLength, range } from '../workload/batches.js';

// Its types admit only strings, but write() takes a Buffer too, and then encodes nothing.
type Stream = ThreadStream & { write(chunk: string | Buffer): boolean };

/** The lines are made beforehand, as every other contender's payloads are. */
function lineByLine(form: (line: Buffer) => string | Buffer) {
  return (stage: Stage): Promise<Session> => {
    const { payloads } = stage;
    const lines = range(0, payloads.distinct, (index) => form(Buffer.from(`${payloads.text(index)}\n`)));
    return open(stage, 1, (index) => lines[index % lines.length]!);
  };
}

export const openWithStrings = lineByLine(String);
export const openWithBuffers = lineByLine((line) => line);

export function openWithJoinedStrings(stage: Stage): Promise<Session> {
  const { payloads } = stage;
  return open(stage, batchLength(payloads), (from, to) => payloads.lines(from, to));
}

async function open(
  { tally }: Stage,
  linesPerWrite: number,
  lines: (from: number, to: number) => string | Buffer,
): Promise<Session> {
  const stream = new ThreadStream({
    filename: new URL('./threads/line-reader.js', import.meta.url).href,
    workerData: { tally: tally.memory },
  }) as Stream;
  await once(stream, 'ready');
  const flush = promisify(stream.flush.bind(stream));

  async function run(count: number): Promise<void> {
    for (let from = 0; from < count; from += linesPerWrite) {
      if (!stream.write(lines(from, Math.min(from + linesPerWrite, count)))) await once(stream, 'drain');
    }
    await flush();
  }

  return { prepare: (count) => ({ run: () => run(count) }), close: () => stream.end() };
}
