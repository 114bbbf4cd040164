// The reader is that of `ringstation produce`, and is not public API. Any source of lines would do in its place,
// but node:readline holds a line of any length in memory, and silently changes bytes that are not UTF-8.
import { CommandError as ReaderError } from '../../engine/cli/failure.js';
import { openFile, openLines, statInput } from '../../engine/cli/lines/source.js';
import type { LineBatch } from '../../engine/cli/lines/split.js';
import { CommandError } from './command.js';

export type { BadLine } from '../../engine/cli/lines/split.js';

/** The default `maxMessageBytes` of a station. */
const MAX_LINE_BYTES = 8 * 1024 * 1024;

/** In bytes, and 0 for a pipe. */
export async function sizeOf(path: string): Promise<number> {
  const stats = await statInput(path).catch(rethrow);
  return stats.isFile() ? stats.size : 0;
}

/** Streams the lines of a file, unparsed. It throws if the file is in some other format than NDJSON. */
export async function* readLines(path: string, signal: AbortSignal): AsyncGenerator<LineBatch> {
  const source = await openFile(path)
    .then((file) => openLines(file, 'ndjson', signal))
    .catch(rethrow);
  yield* source.batches({ maxLineBytes: MAX_LINE_BYTES, mustBeJson: false });
}

function rethrow(error: unknown): never {
  throw error instanceof ReaderError ? new CommandError(error.message) : error;
}
