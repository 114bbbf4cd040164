import { type Overview, overviewOf } from '../../http/overview.js';
import type { Broker, Message, StationOptions } from '../../index.js';
import {
  consumerOptionsOf,
  PAGE,
  type ReceiveOptions,
  type Receiver,
  type Sender,
  type SendOptions,
  type StationHandle,
  type Target,
} from './target.js';

/** Each is an object on the heap. */
const MAX_HELD_MESSAGES = 250_000;

/** A data directory or a cluster, through the library. */
export class BrokerTarget implements Target {
  readonly label: string;
  readonly #broker: Broker;

  constructor(broker: Broker, label: string) {
    this.#broker = broker;
    this.label = label;
  }

  overview(): Promise<Overview> {
    return overviewOf(this.#broker);
  }

  findStation(name: string): Promise<StationHandle | undefined> {
    return this.#broker.findStation(name);
  }

  createStation(options: StationOptions): Promise<StationHandle> {
    return this.#broker.station(options);
  }

  async destroyStation(name: string): Promise<void> {
    await this.#broker.destroyStation(name);
  }

  async sender(stationName: string, { headers, key, partition, ackWaitSec }: SendOptions): Promise<Sender> {
    const producer = await this.#broker.producer<Buffer>({ stationName, onInvalid: 'deadLetter' });
    // The library has a faster path for a message with no other option.
    const isPlain = [headers, key, partition, ackWaitSec].every((option) => option === undefined);
    const optionsOf = (message: Buffer) =>
      isPlain
        ? { message }
        : { message, headers, producerPartitionKey: key, producerPartitionNumber: partition, ackWaitSec };
    return { canOverlap: true, send: (lines) => producer.produceBatch(lines.map(optionsOf)) };
  }

  async receiver(stationName: string, options: ReceiveOptions): Promise<Receiver> {
    const consumer = await this.#broker.consumer({ stationName, ...consumerOptionsOf(options) });
    const held: Message[][] = [];
    return {
      maxHeld: MAX_HELD_MESSAGES,
      async fetch(batchSize, batchMaxTimeToWaitMs) {
        const messages = await consumer.fetch({ batchSize, batchMaxTimeToWaitMs, maxBytes: PAGE.sizeBytes });
        if (messages.length > 0) held.push(messages);
        return messages;
      },
      async ack() {
        for (const messages of held.splice(0)) for (const message of messages) message.ack();
      },
      async extend() {
        for (const messages of held) for (const message of messages) message.extend();
      },
    };
  }

  close(): Promise<void> {
    return this.#broker.close();
  }
}
