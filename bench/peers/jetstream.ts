import assert from 'node:assert/strict';
// The engine's own copy of the client, from the folder above, so that the versions cannot differ.
import {
  AckPolicy,
  jetstream,
  jetstreamManager,
  StorageType,
  type ConsumerMessages,
} from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import type { Session, Stage } from '../harness/contender.js';
import { batchLength, sendInBatches } from '../workload/batches.js';
import { startNats } from './nats-server.js';

const STREAM = 'events';
const CONSUMER = 'readers';
const BATCHES_PREFETCHED = 4;

export async function open({ payloads, tally, dir }: Stage): Promise<Session> {
  // Async traces capture a stack for every publish.
  const connection = await connect({ servers: await startNats(dir), noAsyncTraces: true });
  const manager = await jetstreamManager(connection);
  const client = jetstream(connection);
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
      if (read % length === 0) message.ack();
    }
  }

  return {
    async prepare(count) {
      await manager.streams.add({ name: STREAM, subjects: [STREAM], storage: StorageType.File });
      await manager.consumers.add(STREAM, {
        durable_name: CONSUMER,
        ack_policy: AckPolicy.All,
        max_ack_pending: -1,
      });
      const consumer = await client.consumers.get(STREAM, CONSUMER);
      const messages = await consumer.consume({ max_messages: length * BATCHES_PREFETCHED });
      return {
        run: () => Promise.all([produce(count), consume(messages, count)]),
        async finish() {
          assert.equal((await consumer.info()).ack_floor.stream_seq, count);
          await manager.streams.delete(STREAM);
        },
      };
    },
    close: () => connection.close(),
  };
}
