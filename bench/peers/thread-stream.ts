import { once } from 'node:events';
import { promisify } from 'node:util';
import ThreadStream from 'thread-stream';
import type { Session, Stage } from '../harness/contender.js';
import { batchLength, range } from '../workload/batches.js';

export const openWritingEach = (stage: Stage) => open(stage, 1);
export const openWritingBatches = (stage: Stage) => open(stage, batchLength(stage.payloads));

async function open({ payloads, tally }: Stage, linesPerWrite: number): Promise<Session> {
  const stream = new ThreadStream({
    filename: new URL('./threads/line-reader.js', import.meta.url).href,
    workerData: { tally: tally.memory },
  });
  await once(stream, 'ready');
  const flush = promisify(stream.flush.bind(stream));

  const lines = (from: number, to: number) =>
    linesPerWrite === 1 ? payloads.text(from) : range(from, to, (index) => payloads.text(index)).join('\n');

  async function run(count: number): Promise<void> {
    for (let from = 0; from < count; from += linesPerWrite) {
      if (!stream.write(`${lines(from, Math.min(from + linesPerWrite, count))}\n`))
        await once(stream, 'drain');
    }
    await flush();
  }

  return { prepare: (count) => ({ run: () => run(count) }), close: () => stream.end() };
}
