import { isUtf8 } from 'node:buffer';
import { BufferView } from '../../support/bytes.js';
import { jsonProblemOf, quickJsonCheckOf } from '../../support/json-check.js';
import { formatCount } from '../text.js';

const LINE_FEED = 0x0a;
const CARRIAGE_RETURN = 0x0d;
/** A byte order mark and a CRLF, which do not count towards the limit. */
const FRAMING_BYTES = 5;
/** Each block becomes a string, and V8 makes small strings several times faster. */
const BLOCK_BYTES = 32 * 1024;
const EMPTY = Buffer.alloc(0);
const NOT_UTF8 = 'not valid UTF-8. Save the file as UTF-8';

export interface LineRules {
  maxLineBytes: number;
  mustBeJson: boolean;
}

export interface BadLine {
  /** From 1. */
  number: number;
  reason: string;
}

export interface LineBatch {
  /** The line number of `lines[0]`, from 1. */
  firstNumber: number;
  /** Every line in turn, without its ending and not decoded. A blank or unreadable line is empty. */
  lines: Buffer[];
  unreadable: BadLine[];
  /** How far the input has been read. */
  readBytes: number;
}

/** Streams lines in bounded memory. A line that is too long is reported as soon as it passes the limit. */
export async function* splitLines(
  chunks: AsyncIterable<Buffer>,
  rules: LineRules,
): AsyncGenerator<LineBatch> {
  let batch: LineBatch = { firstNumber: 1, lines: [], unreadable: [], readBytes: 0 };
  /** The start of a line that spans reads, or undefined within one that has been refused. */
  let parts: Buffer[] | undefined = [];
  let partBytes = 0;

  for await (const chunk of chunks) {
    batch.readBytes += chunk.length;
    const restStart = chunk.lastIndexOf(LINE_FEED) + 1;
    if (restStart > 0) {
      const secondStart = chunk.indexOf(LINE_FEED) + 1;
      if (parts) addLines(batch, Buffer.concat([...parts, chunk.subarray(0, secondStart)]), rules);
      for (let start = secondStart, end; start < restStart; start = end) {
        end = chunk.indexOf(LINE_FEED, Math.min(start + BLOCK_BYTES, restStart - 1)) + 1;
        addLines(batch, chunk.subarray(start, end), rules);
      }
      parts = [];
      partBytes = 0;
    }
    parts?.push(chunk.subarray(restStart));
    partBytes += chunk.length - restStart;
    if (parts && partBytes > rules.maxLineBytes + FRAMING_BYTES) {
      refuse(batch, tooLong(rules));
      parts = undefined;
    }
    if (batch.lines.length === 0) continue;
    const full = batch;
    batch = { ...full, firstNumber: full.firstNumber + full.lines.length, lines: [], unreadable: [] };
    yield full;
  }

  if (!parts || partBytes === 0) return;
  addLines(batch, Buffer.concat([...parts, Buffer.of(LINE_FEED)]), rules);
  yield batch;
}

/** `bytes` ends with a line feed. */
function addLines(batch: LineBatch, bytes: Buffer, rules: LineRules): void {
  // One check of all the bytes costs far less than one for each line.
  const isAllUtf8 = isUtf8(bytes);
  // In Latin-1, positions in the text are positions in the bytes, and a string is searched without leaving V8.
  const text = bytes.toString('latin1');
  const isSurelyJson = quickJsonCheckOf(text, '\n');
  // `subarray` would look these up again for each line.
  const { buffer, byteOffset } = bytes;
  for (let start = 0, next; start < bytes.length; start = next) {
    let end = text.indexOf('\n', start);
    next = end + 1;
    while (end > start && bytes[end - 1] === CARRIAGE_RETURN) end--;
    // Files that were joined with `cat` have a byte order mark at the start of each part.
    if (bytes[start] === 0xef && bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf) start += 3;

    if (end - start > rules.maxLineBytes) refuse(batch, tooLong(rules));
    else if (isBlank(bytes, start, end)) batch.lines.push(EMPTY);
    else {
      const line = new BufferView(buffer, byteOffset + start, end - start);
      let problem: string | undefined;
      if (!isAllUtf8 && !isUtf8(line)) problem = NOT_UTF8;
      else if (rules.mustBeJson && !isSurelyJson(start, end)) problem = jsonProblemOf(line.toString());
      if (problem) refuse(batch, problem);
      else batch.lines.push(line);
    }
  }
}

function refuse({ firstNumber, lines, unreadable }: LineBatch, reason: string): void {
  unreadable.push({ number: firstNumber + lines.length, reason });
  lines.push(EMPTY);
}

function isBlank(bytes: Buffer, start: number, end: number): boolean {
  while (start < end && (bytes[start] === 0x20 || bytes[start] === 0x09)) start++;
  return start === end;
}

function tooLong({ maxLineBytes }: LineRules): string {
  return `longer than the limit of ${formatCount(maxLineBytes, 'byte')}. Split it, or raise the station's maxMessageBytes`;
}
