import { Message, NO_SETTLER, type Settler } from '../client/consume/message.js';
import { encodeHeaders, payloadOf } from '../client/produce/draft.js';
import type { MessageHeaders } from '../client/produce/headers.js';
import { stampFrame } from '../frame/envelope.js';
import { FrameBuilder, ownBuilderFor } from '../frame/frame-builder.js';
import { Frame } from '../frame/frame.js';
import { extrasOf } from '../protocol/encoding/values.js';
import type { Nack } from '../protocol/leases.js';
import { Rows, type Deserialize } from '../protocol/rows.js';
import * as is from '../support/rules.js';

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
  const builder = new FrameBuilder();
  builder.add(is.required('testMessage()', 'message', message), extrasOf(key ?? '', headers ?? ''));
  const frame = builder.finish([], ownBuilderFor);
  stampFrame(frame, 0, sequence, Date.now(), 0);
  const rows = new Rows(new Frame(frame), partition);
  const data = rows.payloads.bytesAt(0);
  const settler: Settler = {
    ...NO_SETTLER,
    decode: () => (options.deserialize ? options.deserialize(data) : data),
    deliveryCount: () => deliveryCount,
    ack: () => (result.outcome = { type: 'ack' }),
    fail: (_, nack) => (result.outcome = outcomeOf(nack)),
  };
  const result = Object.assign(new Message<Value>(rows, 0, settler, 0), {
    outcome: undefined as Outcome | undefined,
  });
  return result;
}

function outcomeOf(nack: Nack): Outcome {
  if (nack.kind === 'dead') return { type: 'deadLetter', reason: nack.reason };
  return nack.kind === 'again' && nack.afterMs > 0
    ? { type: 'delay', delayMs: nack.afterMs }
    : { type: 'nack' };
}
