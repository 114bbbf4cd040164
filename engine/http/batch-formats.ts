// Finds the messages of a batch. The body is searched as Latin-1 text, whose positions are those of its bytes.
import { show } from '../support/errors.js';
import type { JsonSeparator } from '../support/json-check.js';
import { HttpError, invalidBody } from './failures.js';

/** `number` is a line number or an index. */
type Take = (start: number, end: number, number: number) => void;

export interface BatchFormat {
  /** Undefined if the messages need not be JSON. */
  jsonSeparator?: JsonSeparator;
  split(body: string, take: Take): void;
  label(number: number): string;
}

const isBlank = (character: string | undefined): boolean =>
  character === ' ' || character === '\n' || character === '\r' || character === '\t';

function afterBlanks(body: string, start: number, end: number): number {
  while (start < end && isBlank(body[start])) start++;
  return start;
}

function trimmed(body: string, start: number, end: number): [start: number, end: number] {
  start = afterBlanks(body, start, end);
  while (end > start && isBlank(body[end - 1])) end--;
  return [start, end];
}

function splitLines(body: string, take: Take, skipsBlank: boolean): void {
  for (let start = 0, number = 1; start < body.length; number++) {
    const feed = body.indexOf('\n', start);
    const end = feed === -1 ? body.length : body[feed - 1] === '\r' ? feed - 1 : feed;
    if ((skipsBlank ? afterBlanks(body, start, end) : start) < end) take(start, end, number);
    start = feed === -1 ? body.length : feed + 1;
  }
}

/** Finds only the commas between items. If each item then parses as JSON, so does the whole. */
function splitArray(body: string, take: Take): void {
  const [first, end] = trimmed(body, 0, body.length);
  const last = end - 1;
  if (body[first] !== '[' || body[last] !== ']')
    throw invalidBody('The body must be a JSON array. For one message a line, send application/x-ndjson.');
  if (afterBlanks(body, first + 1, last) === last) return;
  let [start, index, depth] = [first + 1, 0, 0];
  for (let at = start; at < last; at++) {
    const character = body[at];
    if (character === '"') at = closingQuoteOf(body, at);
    else if (character === '[' || character === '{') depth++;
    else if (character === ']' || character === '}') depth--;
    else if (character === ',' && depth === 0) {
      take(...trimmed(body, start, at), index++);
      start = at + 1;
    }
  }
  take(...trimmed(body, start, last), index);
}

/** The end of the body, if the string that opens at `quote` never closes. */
function closingQuoteOf(body: string, quote: number): number {
  for (;;) {
    quote = body.indexOf('"', quote + 1);
    if (quote === -1) return body.length;
    let backslashes = 0;
    while (body[quote - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
}

const lines = (skipsBlank: boolean): BatchFormat => ({
  split: (body, take) => splitLines(body, take, skipsBlank),
  label: (number) => `Line ${number}`,
});

const FORMATS = new Map<string, BatchFormat>([
  ['application/x-ndjson', { ...lines(true), jsonSeparator: '\n' }],
  ['text/plain', lines(false)],
  [
    'application/json',
    { jsonSeparator: ',', split: splitArray, label: (index) => `The item at index ${index}` },
  ],
]);

export function batchFormatOf(contentType = ''): BatchFormat {
  const format = FORMATS.get(contentType.split(';')[0]!.trim().toLowerCase());
  if (format) return format;
  const message = `The Content-Type of a batch must be one of ${[...FORMATS.keys()].join(', ')}, and is ${show(contentType)}.`;
  throw new HttpError('UNSUPPORTED_MEDIA_TYPE', message);
}
