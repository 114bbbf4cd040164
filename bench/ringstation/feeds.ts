import assert from 'node:assert/strict';
import type { ProduceOptions } from 'ringstation';
import { sendConcurrently, sendInBatches, type Load } from '../workload/batches.js';
import type { Rig } from './contender.js';

/** Produces the round's messages, and resolves once all are confirmed. */
export type Feed = (rig: Rig & Load) => Promise<void>;

export type Envelope = (message: Buffer, index: number) => ProduceOptions;

export function inBatches(envelope: Envelope = (message) => ({ message })): Feed {
  return (rig) =>
    sendInBatches(
      rig,
      (index) => envelope(rig.payloads.bytes(index), index),
      (batch) => rig.producer.produceBatch(batch),
    );
}

/** The envelope must set `asyncProduce`. */
export function oneAtATime(envelope: Envelope): Feed {
  return async ({ producer, payloads, count }) => {
    for (let index = 0; index < count; index++)
      await producer.produce(envelope(payloads.bytes(index), index));
    await producer.flush();
  };
}

export const withAsyncProduce = async ({
  producer,
  payloads,
  count,
}: Pick<Rig, 'producer' | 'payloads' | 'count'>) => {
  for (let index = 0; index < count; index++) {
    await producer.produce({ message: payloads.bytes(index), asyncProduce: true });
  }
  await producer.flush();
};

export function withWrite(form: 'bytes' | 'text'): Feed {
  return async ({ producer, payloads, count }) => {
    for (let index = 0; index < count; index++) {
      const message = form === 'bytes' ? payloads.bytes(index) : payloads.text(index);
      if (!producer.write(message)) await producer.ready();
    }
    await producer.flush();
  };
}

export function thenCompressed(feed: Feed): Feed {
  return async (rig) => {
    await feed(rig);
    await rig.station.compact();
    const { bytes, storedBytes } = await rig.station.stats();
    assert(storedBytes < bytes);
  };
}

export const oneByOne: Feed = async ({ producer, payloads, count }) => {
  for (let index = 0; index < count; index++) await producer.produce({ message: payloads.bytes(index) });
};

export const concurrently: Feed = ({ producer, payloads, count }) =>
  sendConcurrently(count, (index) => producer.produce({ message: payloads.bytes(index) }));
