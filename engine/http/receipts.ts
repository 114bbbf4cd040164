import { randomBytes } from 'node:crypto';
import type { Consumer, Message } from '../index.js';
import { Alarm, steadyMs } from '../support/time.js';
import type { GatewaySettings } from './options.js';
import type { ReceiptsReply } from './wire.js';

interface Handout {
  consumer: Consumer;
  stationName: string;
  messages: Message[];
  sizeBytes: number;
  maxAckTimeMs: number;
  /** None of its messages is unsettled any more. */
  onDone(): void;
}

interface OpenHandout extends Omit<Handout, 'messages'> {
  id: string;
  /** By their index in the reply, with the soonest deadline first. */
  unsettled: Map<string, { message: Message; dueAtMs: number }>;
  alarm: Alarm;
}

/** A reply's messages keep the whole frames that they came in. */
const FRAME_BYTES = 128 * 1024;
const RECHECK_MS = 20;

/** Has it delivered again, at no charge. */
export const handBack = (message: Message): void => message.fail({ kind: 'returned' });

/** The messages that clients have been given and have not settled. A receipt is "<reply>.<index>". */
export class Receipts {
  readonly #settings: GatewaySettings;
  readonly #handouts = new Map<string, OpenHandout>();
  #count = 0;
  #sizeBytes = 0;

  constructor(settings: GatewaySettings) {
    this.#settings = settings;
  }

  /** How many more messages may be given out. */
  get room(): number {
    const { maxUnackedMessages, maxUnackedBytes } = this.#settings;
    return this.#sizeBytes >= maxUnackedBytes ? 0 : Math.max(0, maxUnackedMessages - this.#count);
  }

  issue({ messages, ...terms }: Handout): string[] {
    const id = randomBytes(9).toString('base64url');
    const dueAtMs = steadyMs() + terms.maxAckTimeMs;
    const handout: OpenHandout = {
      ...terms,
      id,
      unsettled: new Map(messages.map((message, index) => [String(index), { message, dueAtMs }])),
      alarm: new Alarm(() => this.#forgetOverdue(handout), { keepsAlive: false }).ringBy(dueAtMs),
    };
    this.#handouts.set(id, handout);
    this.#count += messages.length;
    this.#sizeBytes += terms.sizeBytes + FRAME_BYTES;
    return messages.map((_, index) => `${id}.${index}`);
  }

  settle(stationName: string, receipts: string[], settle: (message: Message) => void): ReceiptsReply {
    return this.#redeem(stationName, receipts, (handout, index, message) => {
      settle(message);
      this.#forget(handout, index);
    });
  }

  extend(stationName: string, receipts: string[]): ReceiptsReply {
    return this.#redeem(stationName, receipts, ({ unsettled, maxAckTimeMs }, index, message) => {
      message.extend();
      unsettled.delete(index);
      unsettled.set(index, { message, dueAtMs: steadyMs() + maxAckTimeMs });
    });
  }

  /** Hands back the messages of one consumer, or of all, at no charge. */
  revoke(consumer?: Consumer): void {
    for (const handout of this.#handouts.values()) {
      if (consumer && handout.consumer !== consumer) continue;
      for (const [index, { message }] of handout.unsettled) {
        handBack(message);
        this.#forget(handout, index);
      }
    }
  }

  #redeem(
    stationName: string,
    receipts: string[],
    act: (handout: OpenHandout, index: string, message: Message) => void,
  ): ReceiptsReply {
    const unknown: string[] = [];
    for (const receipt of receipts) {
      const dot = receipt.indexOf('.');
      const handout = this.#handouts.get(receipt.slice(0, dot));
      const index = receipt.slice(dot + 1);
      const held = handout?.stationName === stationName ? handout.unsettled.get(index) : undefined;
      if (held?.message.isOpen) act(handout!, index, held.message);
      else unknown.push(receipt);
    }
    return { count: receipts.length - unknown.length, unknown };
  }

  /** The broker delivers them again by itself. Its deadlines leave out time in which this process stood still. */
  #forgetOverdue(handout: OpenHandout): void {
    const nowMs = steadyMs();
    for (const [index, { message, dueAtMs }] of handout.unsettled) {
      if (message.isOpen) return void handout.alarm.ringBy(Math.max(dueAtMs, nowMs + RECHECK_MS));
      this.#forget(handout, index);
    }
  }

  #forget(handout: OpenHandout, index: string): void {
    handout.unsettled.delete(index);
    this.#count--;
    if (handout.unsettled.size > 0) return;
    this.#handouts.delete(handout.id);
    this.#sizeBytes -= handout.sizeBytes + FRAME_BYTES;
    handout.alarm.cancel();
    handout.onDone();
  }
}
