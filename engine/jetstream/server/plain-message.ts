// A message as a plain NATS message: the payload as it is, and everything else in headers.
import { type MsgHdrs, MsgHdrsImpl } from '@nats-io/transport-node';
import { extrasOf, headersJsonOf } from '../../backend/encoding.js';
import type { Extras } from '../../backend/records.js';
import { stampFrame } from '../../frame/envelope.js';
import { FrameBuilder, ownBuilderFor } from '../../frame/frame-builder.js';
import type { Frame } from '../../frame/frame.js';

export interface PlainMessage extends Extras {
  data: Uint8Array;
  /** Further headers of the engine's own. */
  own?: Record<string, string>;
}

export const OWN = {
  id: 'Nats-Msg-Id',
  key: 'Ringstation-Key',
  headersJson: 'Ringstation-Headers',
  schemaId: 'Ringstation-Schema',
  trail: 'Ringstation-Trail',
  note: 'Ringstation-Letter',
  dueAtMs: 'Ringstation-Due',
  partition: 'Ringstation-Partition',
  timeMs: 'Ringstation-Time',
  origin: 'Ringstation-Origin',
};

const MAX_DATE_MS = 8.64e15;
const IS_OWN = /^(?:Nats|Ringstation)-/;
const IS_PLAIN_NAME = /^[!-9;-~]+$/;

/** The client trims values and refuses line breaks, and the server finds its own headers by searching all the text. */
const isPlainValue = (text: string): boolean => !/^[\s"]|\s$|[\r\n]|Nats-/.test(text) && text.isWellFormed();
const safeJson = (json: string): string => json.replaceAll('Nats-', 'Nats\\u002d');
const encodeValue = (text: string): string => (isPlainValue(text) ? text : safeJson(JSON.stringify(text)));

export function headersOf({ id, key, headersJson, schemaId, trail, note, own }: PlainMessage): MsgHdrs {
  const record: Record<string, string> = Object.create(null) as Record<string, string>;
  record[OWN.id] = encodeValue(id);
  if (key) record[OWN.key] = encodeValue(key);
  if (schemaId) record[OWN.schemaId] = String(schemaId);
  if (trail) record[OWN.trail] = trail;
  if (note) record[OWN.note] = safeJson(note);
  if (headersJson) {
    const headers = JSON.parse(headersJson) as Record<string, string>;
    const arePlain = Object.entries(headers).every(
      ([name, value]) =>
        IS_PLAIN_NAME.test(name) && !IS_OWN.test(name) && isPlainValue(name) && isPlainValue(value),
    );
    if (arePlain) Object.assign(record, headers);
    else record[OWN.headersJson] = safeJson(headersJson);
  }
  return MsgHdrsImpl.fromRecord(Object.assign(record, own) as never);
}

export const headerBytesOf = (message: PlainMessage): number =>
  (headersOf(message) as MsgHdrsImpl).encode().length;

/** Any NATS client may have written it, so nothing in the headers is trusted to be well formed. */
export function plainOf(data: Uint8Array, readHeaders: () => MsgHdrs | undefined): PlainMessage {
  const own: Record<string, string> = {};
  let userJson = '';
  for (const [name, values] of unlessMalformed(readHeaders) ?? []) {
    if (IS_OWN.test(name)) own[name] = values[0]!;
    else userJson += `${userJson && ','}${JSON.stringify(name)}:${JSON.stringify(values.join(', '))}`;
  }
  const { [OWN.key]: key = '', [OWN.headersJson]: wholeJson } = own;
  const headersJson =
    (wholeJson && unlessMalformed(() => headersJsonOf(JSON.parse(wholeJson)))) ||
    (userJson && `{${userJson}}`);
  const decodedKey = (key.startsWith('"') && unlessMalformed(() => JSON.parse(key) as string)) || key;
  return Object.assign(extrasOf(decodedKey, headersJson), {
    data,
    own,
    schemaId: wholeNumberIn(own[OWN.schemaId], 2 ** 31 - 1),
    trail: own[OWN.trail] ?? '',
    note: own[OWN.note] ?? '',
  });
}

export function plainAt(frame: Frame, row: number): PlainMessage {
  return {
    data: frame.payloads.bytesAt(row),
    key: frame.keyAt(row) ?? '',
    keyHash: 0,
    headersJson: frame.headers?.sharedTextAt(row) ?? '',
    id: frame.ids?.textAt(row) ?? '',
    delayMs: frame.delaysMs?.[row] ?? 0,
    schemaId: frame.schemaIds?.[row] ?? 0,
    trail: frame.trails?.sharedTextAt(row) ?? '',
    note: frame.notes?.textAt(row) ?? '',
    own: undefined,
  };
}

/** The same content under another id, for another stream. */
export function copyAs(message: PlainMessage, id: string, note = ''): PlainMessage {
  return { ...message, id, note, own: undefined };
}

/** A migrated message keeps the time at which it was first stored. */
export const timeSentOf = ({ own }: PlainMessage, storedAtMs: number): number =>
  wholeNumberIn(own?.[OWN.timeMs], MAX_DATE_MS) || storedAtMs;

export const dueHeaders = (dueAtMs: number, partition: number): Record<string, string> => ({
  [OWN.dueAtMs]: String(dueAtMs),
  [OWN.partition]: String(partition),
});

/** A delayed message that says nothing sound is due at once, in the first partition. */
export const dueOf = ({ own }: PlainMessage, partitions: number): { dueAtMs: number; partition: number } => ({
  dueAtMs: wholeNumberIn(own?.[OWN.dueAtMs], Number.MAX_VALUE),
  partition: wholeNumberIn(own?.[OWN.partition], partitions) || 1,
});

/** In memory of its own. Its messages are numbered from `sequence`. */
export function frameOf(messages: PlainMessage[], sequence: number, timeMs: number): Buffer {
  for (const message of messages) builder.add(message.data, message);
  const frame = builder.finish([], ownBuilderFor);
  stampFrame(frame, 0, sequence, timeMs, 0);
  return frame;
}

const builder = new FrameBuilder();

/** 0 for anything else. */
function wholeNumberIn(text: string | undefined, max: number): number {
  const value = Number(text);
  return Number.isInteger(value) && value > 0 && value <= max ? value : 0;
}

function unlessMalformed<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
