import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import type { BadLine } from './bad-lines.js';
import { CommandError } from './command.js';
import { describeOtherFormat } from './other-formats.js';

/** The default `maxMessageBytes` of a station. */
export const MAX_LINE_BYTES = 8 * 1024 * 1024;
const READ_BYTES = 256 * 1024;
const LINE_FEED = 0x0a;
const SPACE = 0x20;
const EMPTY = Buffer.alloc(0);
const TOO_LONG = `longer than the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB`;
const NOT_UTF8 = 'not valid UTF-8. Save the file as UTF-8';

export interface LineBatch {
  /** The line number of `lines[0]`, from 1. */
  firstNumber: number;
  /** Every line in turn, trimmed and not decoded. A blank or unreadable line is empty. */
  lines: Buffer[];
  unreadable: BadLine[];
  /** How far the file has been read. */
  readBytes: number;
}

/** Streams the lines of a file in bounded memory. It throws if the file is in some other format than NDJSON. */
export async function* readLines(path: string, signal?: AbortSignal): AsyncGenerator<LineBatch> {
  const partial = new PartialLine();
  let batch: LineBatch = { firstNumber: 1, lines: [], unreadable: [], readBytes: 0 };

  for await (const chunk of createReadStream(path, {
    highWaterMark: READ_BYTES,
    signal,
  }) as AsyncIterable<Buffer>) {
    const otherFormat = batch.readBytes === 0 && describeOtherFormat(chunk);
    if (otherFormat) throw new CommandError(`${path} ${otherFormat}`);
    batch.readBytes += chunk.length;

    const firstEnd = chunk.indexOf(LINE_FEED);
    const rest = chunk.lastIndexOf(LINE_FEED) + 1;
    if (firstEnd !== -1) {
      partial.append(chunk.subarray(0, firstEnd));
      addLine(batch, partial.take());
      addWholeLines(batch, chunk.subarray(firstEnd + 1, rest));
      yield batch;
      batch = { ...batch, firstNumber: batch.firstNumber + batch.lines.length, lines: [], unreadable: [] };
    }
    partial.append(chunk.subarray(rest));
  }

  if (partial.sizeBytes === 0) return;
  addLine(batch, partial.take());
  yield batch;
}

/** A line that spans reads. Beyond the limit, its bytes are only counted. */
class PartialLine {
  sizeBytes = 0;
  #parts: Buffer[] = [];

  append(part: Buffer): void {
    this.sizeBytes += part.length;
    if (this.sizeBytes <= MAX_LINE_BYTES) this.#parts.push(part);
  }

  /** Undefined if it is too long. */
  take(): Buffer | undefined {
    const line = this.sizeBytes <= MAX_LINE_BYTES ? Buffer.concat(this.#parts) : undefined;
    this.sizeBytes = 0;
    this.#parts = [];
    return line;
  }
}

function addWholeLines(batch: LineBatch, bytes: Buffer): void {
  // One check of all the bytes costs far less than one for each line.
  const isValid = isUtf8(bytes);
  for (let start = 0, end; start < bytes.length; start = end + 1) {
    end = bytes.indexOf(LINE_FEED, start);
    if (isValid) batch.lines.push(trimmed(bytes, start, end));
    else addLine(batch, bytes.subarray(start, end));
  }
}

function addLine({ firstNumber, lines, unreadable }: LineBatch, line: Buffer | undefined): void {
  if (line && isUtf8(line)) lines.push(trimmed(line, 0, line.length));
  else {
    unreadable.push({ number: firstNumber + lines.length, reason: line ? NOT_UTF8 : TOO_LONG });
    lines.push(EMPTY);
  }
}

function trimmed(bytes: Buffer, start: number, end: number): Buffer {
  // Files that were joined with `cat` have a byte order mark at the start of each part.
  if (bytes[start] === 0xef && bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf) start += 3;
  while (end > start && isBlank(bytes[end - 1])) end--;
  return bytes.subarray(start, end);
}

const isBlank = (byte: number | undefined): boolean => byte === SPACE || byte === 0x0d || byte === 0x09;
