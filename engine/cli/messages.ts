// How messages are printed.
import { wireMessage } from '../http/outgoing-messages.js';
import type { StoredMessage } from '../index.js';
import { joinLines } from './lines/join.js';
import { printableLines } from './output.js';
import type { Session } from './session.js';
import type { Entry } from './targets/target.js';

/** One line for each: JSON, or text that is safe for a terminal, or else the payload byte for byte. */
export function renderMessages({ flags, out }: Session, entries: Entry[]): Buffer {
  if (!flags.json && !out.isTerminal) return joinLines(entries.map((entry) => entry.getData()));
  return Buffer.from(printableLines(entries.map(flags.json ? asJson : asText)));
}

function asJson(entry: Entry): string {
  // It decodes no payload, so it needs none of the getters that an entry lacks.
  return JSON.stringify(wireMessage(entry as StoredMessage));
}

function asText(entry: Entry): string {
  const key = entry.getKey();
  const headers = entry.getHeaders();
  return [
    entry.getTimeSent().toISOString(),
    `${entry.getPartition()}:${entry.getSequenceNumber()}`,
    ...(key === undefined ? [] : [`key=${key}`]),
    ...(Object.keys(headers).length === 0 ? [] : [`headers=${JSON.stringify(headers)}`]),
    entry.getData().toString(),
  ].join('  ');
}
