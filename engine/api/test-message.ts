import type { Setback } from '../backend/receiving.js';
import type { Rows } from '../backend/records.js';
import { type Deserialize, Message, NO_SETTLER, type Settler } from '../delivery/message.js';
import { encodeHeaders, payloadOf } from './draft.js';
import type { MessageHeaders } from './headers.js';
import * as is from './options/rules.js';

export interface TestMessageOptions<Value = Buffer> {
  message: unknown;
  headers?: Record<string, string> | MessageHeaders;
  deliveryCount?: number;
  key?: string;
  partition?: number;
  sequence?: number;
  deserialize?: Deserialize<Value>;
}

export type Outcome =
  | { type: 'ack' }
  | { type: 'nack' }
  | { type: 'delay'; delayMs: number }
  | { type: 'deadLetter'; reason: string };

export interface TestMessage<Value = Buffer> extends Message<Value> {
  /** How the handler settled it first. Undefined if it has not. */
  readonly outcome: Outcome | undefined;
}

const RULES = {
  message: payloadOf,
  headers: encodeHeaders,
  deliveryCount: is.integer(1),
  key: is.text,
  partition: is.integer(1),
  sequence: is.integer(1),
  deserialize: is.callback,
};

/** A message for a handler's unit test. It needs no broker. */
export function testMessage<Value = Buffer>(options: TestMessageOptions<Value>): TestMessage<Value> {
  const {
    message,
    headers,
    deliveryCount = 1,
    key,
    partition = 1,
    sequence = 1,
  } = is.checkOptions('testMessage()', options, RULES);
  const data = Buffer.from(is.required('testMessage()', 'message', message));
  const timeMs = Date.now();
  const rows: Rows = {
    data: () => data,
    text: () => data.toString(),
    headers: () => JSON.parse(headers || '{}') as Record<string, string>,
    key: () => key,
    msgId: () => undefined,
    partition: () => partition,
    sequence: () => sequence,
    timeMs: () => timeMs,
    keyHash: () => undefined,
    sizeBytes: () => data.length,
    schemaId: () => 0,
    headersJson: () => headers ?? '',
    trail: () => '',
    letterKind: () => undefined,
  };
  const settler: Settler = {
    ...NO_SETTLER,
    decode: () => (options.deserialize ? options.deserialize(data) : data),
    deliveryCount: () => deliveryCount,
    ack: () => (result.outcome = { type: 'ack' }),
    fail: (_, setback) => (result.outcome = outcomeOf(setback)),
  };
  const result = Object.assign(new Message<Value>(rows, 0, settler, 0), {
    outcome: undefined as Outcome | undefined,
  });
  return result;
}

function outcomeOf(setback: Setback): Outcome {
  if (setback.kind === 'dead') return { type: 'deadLetter', reason: setback.reason };
  return setback.kind === 'again' && setback.afterMs > 0
    ? { type: 'delay', delayMs: setback.afterMs }
    : { type: 'nack' };
}
