import assert from 'node:assert/strict';
// The engine's own copy of the client, from the folder above, so that the versions cannot differ.
import {
  AckPolicy,
  DiscardPolicy,
  jetstream,
  jetstreamManager,
  StorageType,
  type ConsumerMessages,
} from '@nats-io/jetstream';
import { connect, nanos } from '@nats-io/transport-node';
import type { Session, Stage } from '../harness/contender.js';
import { batchLength, sendInBatches } from '../workload/batches.js';
import { startNats } from './nats-server.js';

const STREAM = 'events';
const CONSUMER = 'readers';
const BATCHES_PREFETCHED = 4;

/** What the backend makes of a station and a consumer with default options. */
const BACKEND_SETTINGS = {
  stream: { max_age: nanos(7 * 24 * 3_600_000), discard: DiscardPolicy.New },
  consumer: { ack_policy: AckPolicy.Explicit, max_ack_pending: 100_000 },
};
const FASTEST_SETTINGS = { stream: {}, consumer: { ack_policy: AckPolicy.All, max_ack_pending: -1 } };

export interface Driving {
  /** With the backend's settings, and an ack for each message. Otherwise one ack covers a batch. */
  isLikeBackend: boolean;
  /** Otherwise the messages are consumed afterwards, to check them. */
  timesConsuming: boolean;
}

export async function open(
  { payloads, tally, dir }: Stage,
  { isLikeBackend, timesConsuming }: Driving,
): Promise<Session> {
  // Async traces capture a stack for every publish.
  const connection = await connect({ servers: await startNats(dir), noAsyncTraces: true });
  const manager = await jetstreamManager(connection);
  const client = jetstream(connection);
  const settings = isLikeBackend ? BACKEND_SETTINGS : FASTEST_SETTINGS;
  const length = batchLength(payloads);

  const produce = (count: number) =>
    sendInBatches(
      { payloads, count },
      (index) => client.publish(STREAM, payloads.bytes(index)),
      (confirmations) => Promise.all(confirmations),
    );

  async function consume(messages: ConsumerMessages, count: number): Promise<void> {
    let read = 0;
    for await (const message of messages) {
      tally.readBytes(message.data);
      if (++read === count) {
        await message.ackAck();
        return;
      }
      if (isLikeBackend || read % length === 0) message.ack();
    }
  }

  return {
    async prepare(count) {
      await manager.streams.add({
        name: STREAM,
        subjects: [STREAM],
        storage: StorageType.File,
        ...settings.stream,
      });
      await manager.consumers.add(STREAM, { durable_name: CONSUMER, ...settings.consumer });
      const consumer = await client.consumers.get(STREAM, CONSUMER);
      const subscribe = () => consumer.consume({ max_messages: length * BATCHES_PREFETCHED });
      const messages = timesConsuming ? await subscribe() : undefined;
      return {
        run: () => Promise.all([produce(count), messages && consume(messages, count)]),
        async finish() {
          if (!messages) await consume(await subscribe(), count);
          assert.equal((await consumer.info()).ack_floor.stream_seq, count);
          await manager.streams.delete(STREAM);
        },
      };
    },
    close: () => connection.close(),
  };
}
