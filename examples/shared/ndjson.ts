import { openFile, openLines } from '../../engine/cli/lines/source.js';
import type { LineBatch } from '../../engine/cli/lines/split.js';

/** The default `maxMessageBytes` of a station. */
const MAX_LINE_BYTES = 8 * 1024 * 1024;

/** Streams the lines of a file, unparsed. It throws if the file is in some other format than NDJSON. */
export async function* readLines(path: string, signal: AbortSignal): AsyncGenerator<LineBatch> {
  const source = await openLines(await openFile(path), 'ndjson', signal);
  yield* source.batches({ maxLineBytes: MAX_LINE_BYTES, mustBeJson: false });
}
