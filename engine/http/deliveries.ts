import type { Broker, ConsumerOptions } from '../index.js';
import { sumOf } from '../support/collections.js';
import { Consumers, type Poller } from './consumers.js';
import { tooBusy } from './failures.js';
import type { GatewaySettings } from './options.js';
import { REPLY_BYTES, replyBytesOf, wireMessage } from './outgoing-messages.js';
import { handBack, Receipts } from './receipts.js';
import type { WireDelivery } from './wire.js';

interface Poll {
  options: ConsumerOptions & { maxAckTimeMs: number };
  batchSize: number;
  waitMs: number;
  /** The client has gone. */
  departure: AbortSignal;
}

/** Answers polls, and keeps what it gives out until that is settled. */
export class Deliveries {
  readonly receipts: Receipts;
  readonly #consumers: Consumers;
  #isEnding = false;

  constructor(broker: Broker, settings: GatewaySettings) {
    this.receipts = new Receipts(settings);
    this.#consumers = new Consumers(broker, settings, ({ consumer }) => this.receipts.revoke(consumer));
  }

  async poll(poll: Poll): Promise<WireDelivery[]> {
    if (this.receipts.room === 0)
      throw tooBusy('Too many messages are waiting for their ack', 'maxUnackedMessages or maxUnackedBytes');
    const poller = await this.#consumers.borrow(poll.options);
    const interrupt = (): void => this.#consumers.interrupt(poller);
    poll.departure.addEventListener('abort', interrupt);
    try {
      if (this.#isEnding || poll.departure.aborted || this.receipts.room === 0) interrupt();
      return poller.isSpent ? [] : await this.#deliver(poller, poll);
    } finally {
      poll.departure.removeEventListener('abort', interrupt);
      this.#consumers.giveBack(poller);
    }
  }

  /** From now on, every poll is answered at once with what it has. */
  endPolls(): void {
    this.#isEnding = true;
    this.#consumers.interruptAll();
  }

  close(): Promise<void> {
    this.receipts.revoke();
    return this.#consumers.close();
  }

  async #deliver(poller: Poller, { options, batchSize, waitMs, departure }: Poll): Promise<WireDelivery[]> {
    const messages = await poller.consumer.fetch({
      batchSize: Math.min(batchSize, this.receipts.room),
      batchMaxTimeToWaitMs: waitMs,
      maxBytes: REPLY_BYTES,
    });
    if (departure.aborted) for (const message of messages.splice(0)) handBack(message);
    if (messages.length === 0) return [];

    const items = messages.map((message) => wireMessage(message));
    const sizeBytes = sumOf(items, replyBytesOf);
    poller.holds++;
    const onDone = (): void => {
      poller.holds--;
      this.#consumers.review(poller);
    };
    const { stationName, maxAckTimeMs } = options;
    const receipts = this.receipts.issue({
      consumer: poller.consumer,
      stationName,
      messages,
      sizeBytes,
      maxAckTimeMs,
      onDone,
    });
    // The polls that are waiting were let in while there was room.
    if (this.receipts.room === 0) this.#consumers.interruptAll();
    return items.map((item, index) =>
      Object.assign(item, { receipt: receipts[index]!, deliveryCount: messages[index]!.getDeliveryCount() }),
    );
  }
}
