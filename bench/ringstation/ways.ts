import type { Message } from 'ringstation';
import { Countdown } from '../workload/countdown.js';
import type { Rig } from './contender.js';
import { poolHandler } from './pool.js';

/** Starts to receive. A way that the caller has to drive resolves only after the round's last message. */
export type Way = (rig: Rig) => Promise<unknown>;

function readAndAck({ tally }: Rig, message: Message): void {
  tally.readBytes(message.getData());
  message.ack();
}

export function fetching(fetch: (rig: Rig) => Promise<Message[]>): Way {
  return async (rig) => {
    for (let read = 0; read < rig.count;) {
      const messages = await fetch(rig);
      for (const message of messages) readAndAck(rig, message);
      read += messages.length;
    }
  };
}

export const ways = {
  'consume on the pool': (rig) => rig.consumer.consume(poolHandler(rig, 'read')),
  'consumeBatch on the pool': (rig) => rig.consumer.consumeBatch(poolHandler(rig, 'readBatch')),
  consume: ({ consumer, tally }) => consumer.consume((message) => tally.readBytes(message.getData())),
  consumeBatch: ({ consumer, tally }) =>
    consumer.consumeBatch((messages) => {
      for (const message of messages) tally.readBytes(message.getData());
    }),
  "on('message')"(rig) {
    const deliveries = new Countdown(rig.count);
    rig.consumer.on('message', (message) => {
      readAndAck(rig, message);
      deliveries.tick();
    });
    return deliveries.done;
  },
  async 'for await'(rig) {
    let read = 0;
    for await (const message of rig.consumer) {
      readAndAck(rig, message);
      if (++read === rig.count) break;
    }
  },
  fetch: fetching(({ consumer }) => consumer.fetch()),
} satisfies Record<string, Way>;

export const asyncWays = {
  'async consume on the pool': (rig) => rig.consumer.consume(poolHandler(rig, 'readAsync')),
  'async consumeBatch on the pool': (rig) => rig.consumer.consumeBatch(poolHandler(rig, 'readBatchAsync')),
  'async consume': ({ consumer, tally }) =>
    consumer.consume(async (message) => tally.readBytes(message.getData())),
  'async consumeBatch': ({ consumer, tally }) =>
    consumer.consumeBatch(async (messages) => {
      for (const message of messages) tally.readBytes(message.getData());
    }),
} satisfies Record<string, Way>;
