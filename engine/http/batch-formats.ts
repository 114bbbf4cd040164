// Cuts a batch into its messages. Each is a part of the body, so no byte of it changes.
import { show } from '../support/errors.js';
import { HttpError, invalidBody } from './failures.js';

/** `number` is a line number or an index. */
type Take = (item: Buffer, number: number) => void;

export interface BatchFormat {
  isJson: boolean;
  split(body: Buffer, take: Take): void;
  label(number: number): string;
}

const [TAB, LINE_FEED, RETURN, SPACE, QUOTE, BACKSLASH, COMMA] = Buffer.from('\t\n\r "\\,');
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}');

const isBlank = (byte: number | undefined): boolean =>
  byte === SPACE || byte === LINE_FEED || byte === RETURN || byte === TAB;

function afterBlanks(body: Buffer, start: number, end: number): number {
  while (start < end && isBlank(body[start])) start++;
  return start;
}

function trimmed(body: Buffer, start: number, end: number): Buffer {
  start = afterBlanks(body, start, end);
  while (end > start && isBlank(body[end - 1])) end--;
  return body.subarray(start, end);
}

function splitLines(body: Buffer, take: Take, skipsBlank: boolean): void {
  for (let start = 0, number = 1; start < body.length; number++) {
    const feed = body[start] === LINE_FEED ? start : body.indexOf(LINE_FEED!, start);
    const end = feed === -1 ? body.length : body[feed - 1] === RETURN ? feed - 1 : feed;
    if ((skipsBlank ? afterBlanks(body, start, end) : start) < end) take(body.subarray(start, end), number);
    start = feed === -1 ? body.length : feed + 1;
  }
}

/** Finds only the commas between items. If each item then parses as JSON, so does the whole. */
function splitArray(body: Buffer, take: Take): void {
  const array = trimmed(body, 0, body.length);
  const last = array.length - 1;
  if (array[0] !== OPEN_ARRAY || array[last] !== CLOSE_ARRAY)
    throw invalidBody('The body must be a JSON array. For one message a line, send application/x-ndjson.');
  if (afterBlanks(array, 1, last) === last) return;
  let [start, index, depth] = [1, 0, 0];
  for (let at = 1; at < last; at++) {
    const byte = array[at];
    if (byte === QUOTE) for (at++; at < last && array[at] !== QUOTE;) at += array[at] === BACKSLASH ? 2 : 1;
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) depth++;
    else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth--;
    else if (byte === COMMA && depth === 0) {
      take(trimmed(array, start, at), index++);
      start = at + 1;
    }
  }
  take(trimmed(array, start, last), index);
}

const lines = (isJson: boolean): BatchFormat => ({
  isJson,
  split: (body, take) => splitLines(body, take, isJson),
  label: (number) => `Line ${number}`,
});

const FORMATS = new Map<string, BatchFormat>([
  ['application/x-ndjson', lines(true)],
  ['text/plain', lines(false)],
  ['application/json', { isJson: true, split: splitArray, label: (index) => `The item at index ${index}` }],
]);

export function batchFormatOf(contentType = ''): BatchFormat {
  const format = FORMATS.get(contentType.split(';')[0]!.trim().toLowerCase());
  if (format) return format;
  const message = `The Content-Type of a batch must be one of ${[...FORMATS.keys()].join(', ')}, and is ${show(contentType)}.`;
  throw new HttpError('UNSUPPORTED_MEDIA_TYPE', message);
}
