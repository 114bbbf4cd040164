import type { Round, Session, Stage } from '../harness/contender.js';
import { sendConcurrently } from '../workload/batches.js';
import { LatencyLog, recordArrival } from '../workload/latency.js';
import { startRedis } from './redis-server.js';
import { orderReader, payloadReader, RedisStream, type Read, type StreamOptions } from './redis-stream.js';

type RedisRound = (stream: RedisStream, count: number, read: Read) => Round | Promise<Round>;
type Feed = (stream: RedisStream, count: number) => Promise<void>;

const inBatches: Feed = (stream, count) => stream.addInBatches(count);
const concurrently: Feed = (stream, count) => sendConcurrently(count, (index) => stream.add(index));
const oneByOne: Feed = (stream, count) => sendConcurrently(count, (index) => stream.add(index), 1);
const ordersInBatches: Feed = (stream, count) => stream.addOrdersInBatches(count);

function endToEnd(feed: Feed): RedisRound {
  return (stream, count, read) => ({
    run: () => Promise.all([feed(stream, count), stream.follow(count, read)]),
  });
}

function producing(feed: Feed): RedisRound {
  return (stream, count, read) => ({
    run: () => feed(stream, count),
    finish: () => stream.follow(count, read),
  });
}

const draining: RedisRound = async (stream, count, read) => {
  await stream.addInBatches(count);
  return { run: () => stream.drain(count, read) };
};

const paced: RedisRound = (stream, count, read) => {
  const log = new LatencyLog(count);
  let arrived = 0;
  const readTimed: Read = (fields) => {
    recordArrival(log.arrivalsUs, arrived++);
    read(fields);
  };
  return {
    run: () => Promise.all([stream.follow(count, readTimed), log.paceEach((index) => stream.add(index))]),
    finish: () => log.percentiles(),
  };
};

function opener(redisRound: RedisRound, options: StreamOptions = {}, reader = payloadReader) {
  return async ({ payloads, tally, dir }: Stage): Promise<Session> => {
    const stream = new RedisStream(await startRedis(dir), payloads, options);
    return {
      async prepare(count) {
        await stream.create();
        const round = await redisRound(stream, count, reader(tally));
        return {
          run: () => round.run(),
          async finish() {
            const readings = await round.finish?.();
            await stream.checkAndDelete(count);
            return readings;
          },
        };
      },
      close: () => stream.close(),
    };
  };
}

export const open = opener(endToEnd(inBatches));
export const openProducing = opener(producing(inBatches));
export const openDraining = opener(draining);
export const openPaced = opener(paced);
export const openAwaited = opener(endToEnd(oneByOne));
export const openWithOrders = opener(endToEnd(ordersInBatches), {}, orderReader);

export function callersOpener(callers: number, options: StreamOptions) {
  const feed: Feed = (stream, count) =>
    sendConcurrently(count, (index, caller) => stream.addOrder(index, caller), callers);
  return opener(producing(feed), options, orderReader);
}

export function concurrentOpener(hasConsumer: boolean, enableAutoPipelining: boolean) {
  return opener(hasConsumer ? endToEnd(concurrently) : producing(concurrently), { enableAutoPipelining });
}
