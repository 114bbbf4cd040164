import { createReadStream, open, type Stats } from 'node:fs';
import { stat } from 'node:fs/promises';
import { Socket } from 'node:net';
import { addAbortSignal, type Readable } from 'node:stream';
import { promisify } from 'node:util';
import { systemCodeOf } from '../../support/errors.js';
import { CommandError } from '../failure.js';
import { describeOtherThanNdjson, describeOtherThanText, startsLikeJson } from './other-formats.js';
import { type LineBatch, type LineRules, splitLines } from './split.js';

const READ_BYTES = 512 * 1024;

export type LineFormat = 'ndjson' | 'text';

export interface Input {
  name: string;
  stream: Readable;
  /** Undefined for a pipe. */
  sizeBytes?: number;
}

export interface LineSource {
  format: LineFormat;
  batches(rules: LineRules): AsyncGenerator<LineBatch>;
}

export async function statInput(path: string): Promise<Stats> {
  const stats = await stat(path).catch((error: unknown) => {
    throw systemCodeOf(error) === 'ENOENT' ? new CommandError(`${path} does not exist.`) : error;
  });
  if (stats.isDirectory()) throw new CommandError(`${path} is a directory. Name a file in it.`);
  return stats;
}

export async function openFile(path: string): Promise<Input> {
  const stats = await statInput(path);
  const fd = await promisify(open)(path, 'r');
  // As a file, a silent pipe would hold a read that nothing can cancel, and the process could not exit.
  if (stats.isFIFO()) return { name: path, stream: new Socket({ fd, readable: true, writable: false }) };
  const stream = createReadStream(path, { fd, highWaterMark: READ_BYTES });
  return { name: path, stream, sizeBytes: stats.isFile() ? stats.size : undefined };
}

/**
 * Reads the start of the input, and throws if that is not lines of the format. Without a format, the input is
 * NDJSON if its name or its start says so.
 */
export async function openLines(
  { name, stream }: Input,
  given: LineFormat | undefined,
  signal: AbortSignal,
): Promise<LineSource> {
  const rest = addAbortSignal(signal, stream)[Symbol.asyncIterator]() as AsyncIterableIterator<Buffer>;
  const head = ((await rest.next()).value as Buffer | undefined) ?? Buffer.alloc(0);
  const format = given ?? (/\.(?:ndjson|jsonl?)$/i.test(name) || startsLikeJson(head) ? 'ndjson' : 'text');
  const otherFormat = describeOtherThanText(head) ?? (format === 'ndjson' && describeOtherThanNdjson(head));
  if (otherFormat) {
    stream.destroy();
    throw new CommandError(`${name} ${otherFormat}`);
  }

  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      yield head;
      yield* rest;
    } finally {
      stream.destroy();
    }
  }
  return { format, batches: (rules) => splitLines(chunks(), rules) };
}
