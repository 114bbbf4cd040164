// Cuts a batch into its messages. Each is a part of the body, so no byte of it changes.
import { isUtf8 } from 'node:buffer';
import { show } from '../support/errors.js';
import { type JsonCheck, jsonCheckOf } from '../support/json-check.js';
import { HttpError, invalidBody } from './failures.js';

/** `number` is a line number or an index. */
type Take = (start: number, end: number, number: number) => void;

export interface BatchFormat {
  isJson: boolean;
  split(body: Buffer, take: Take): void;
  /** Tells without parsing that an item of this body is JSON. False proves nothing. */
  quickCheckOf?(body: Buffer): (start: number, end: number) => boolean;
  label(number: number): string;
}

const [TAB, LINE_FEED, RETURN, SPACE, QUOTE, BACKSLASH, COMMA] = Buffer.from('\t\n\r "\\,');
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}');

/** The check is quick only on a text of moderate length. */
const CHECK_WINDOW_BYTES = 256 * 1024;

const isBlank = (byte: number | undefined): boolean =>
  byte === SPACE || byte === LINE_FEED || byte === RETURN || byte === TAB;

function afterBlanks(body: Buffer, start: number, end: number): number {
  while (start < end && isBlank(body[start])) start++;
  return start;
}

function trimmed(body: Buffer, start: number, end: number): [start: number, end: number] {
  start = afterBlanks(body, start, end);
  while (end > start && isBlank(body[end - 1])) end--;
  return [start, end];
}

function splitLines(body: Buffer, take: Take, skipsBlank: boolean): void {
  for (let start = 0, number = 1; start < body.length; number++) {
    const feed = body[start] === LINE_FEED ? start : body.indexOf(LINE_FEED!, start);
    const end = feed === -1 ? body.length : body[feed - 1] === RETURN ? feed - 1 : feed;
    if ((skipsBlank ? afterBlanks(body, start, end) : start) < end) take(start, end, number);
    start = feed === -1 ? body.length : feed + 1;
  }
}

/** Finds only the commas between items. If each item then parses as JSON, so does the whole. */
function splitArray(body: Buffer, take: Take): void {
  const [first, end] = trimmed(body, 0, body.length);
  const last = end - 1;
  if (body[first] !== OPEN_ARRAY || body[last] !== CLOSE_ARRAY)
    throw invalidBody('The body must be a JSON array. For one message a line, send application/x-ndjson.');
  if (afterBlanks(body, first + 1, last) === last) return;
  let [start, index, depth] = [first + 1, 0, 0];
  for (let at = start; at < last; at++) {
    const byte = body[at];
    if (byte === QUOTE) for (at++; at < last && body[at] !== QUOTE;) at += body[at] === BACKSLASH ? 2 : 1;
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) depth++;
    else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth--;
    else if (byte === COMMA && depth === 0) {
      take(...trimmed(body, start, at), index++);
      start = at + 1;
    }
  }
  take(...trimmed(body, start, last), index);
}

function lineCheckOf(body: Buffer): (start: number, end: number) => boolean {
  if (!isUtf8(body)) return () => false;
  let [from, to] = [0, 0];
  let problemOf: JsonCheck;
  return (start, end) => {
    if (end > to) {
      [from, to] = [start, Math.max(end, start + CHECK_WINDOW_BYTES)];
      problemOf = jsonCheckOf(body.subarray(from, to));
    }
    return problemOf(start - from, end - from) === undefined;
  };
}

const lines = (isJson: boolean): BatchFormat => ({
  isJson,
  split: (body, take) => splitLines(body, take, isJson),
  label: (number) => `Line ${number}`,
});

const FORMATS = new Map<string, BatchFormat>([
  ['application/x-ndjson', { ...lines(true), quickCheckOf: lineCheckOf }],
  ['text/plain', lines(false)],
  ['application/json', { isJson: true, split: splitArray, label: (index) => `The item at index ${index}` }],
]);

export function batchFormatOf(contentType = ''): BatchFormat {
  const format = FORMATS.get(contentType.split(';')[0]!.trim().toLowerCase());
  if (format) return format;
  const message = `The Content-Type of a batch must be one of ${[...FORMATS.keys()].join(', ')}, and is ${show(contentType)}.`;
  throw new HttpError('UNSUPPORTED_MEDIA_TYPE', message);
}
