import type { MessageOptions } from 'ringstation';
import { readLines } from '../shared/ndjson.js';
import type { Sent } from '../shared/totals.js';
import { addToLineSum } from './count.js';
import type { Rejects } from './rejects.js';

const SAMPLE_LINES = 1000;
const SAMPLE_BYTES = 4 * 1024 * 1024;

type Line = MessageOptions<Buffer> & { message: Buffer };

/** A file's lines as messages, each with its number in a header. It reads the file once, so a pipe works too. */
export class Source implements Sent {
  lines = 0;
  fileBytes = 0;
  blankLines = 0;
  /** Of the numbers of the lines that are not blank. */
  lineSum = 0;
  readonly #unread: AsyncGenerator<Line[]>;
  readonly #readAhead: Line[][] = [];

  constructor(path: string, rejects: Rejects, signal: AbortSignal) {
    this.#unread = this.#read(path, rejects, signal);
  }

  /** The first lines, which `batches` still gives. */
  async sample(): Promise<Buffer[]> {
    const sample: Buffer[] = [];
    let sizeBytes = 0;
    for (let next; !(next = await this.#unread.next()).done;) {
      this.#readAhead.push(next.value);
      for (const { message } of next.value) {
        sizeBytes += message.length;
        if (sample.push(message) === SAMPLE_LINES || sizeBytes >= SAMPLE_BYTES) return sample;
      }
    }
    return sample;
  }

  async *batches(): AsyncGenerator<Line[]> {
    yield* this.#readAhead.splice(0);
    yield* this.#unread;
  }

  async *#read(path: string, rejects: Rejects, signal: AbortSignal): AsyncGenerator<Line[]> {
    for await (const { firstNumber, lines, unreadable, readBytes } of readLines(path, signal)) {
      const batch: Line[] = [];
      for (const [index, message] of lines.entries()) {
        if (message.length === 0) continue;
        batch.push({ message, headers: { line: String(firstNumber + index) } });
        this.lineSum = addToLineSum(this.lineSum, firstNumber + index);
      }
      for (const line of unreadable) {
        rejects.add('reader', line);
        this.lineSum = addToLineSum(this.lineSum, line.number);
      }
      this.lines += lines.length;
      this.blankLines += lines.length - batch.length - unreadable.length;
      this.fileBytes = readBytes;
      if (batch.length > 0) yield batch;
    }
  }
}
