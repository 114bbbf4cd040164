import type { Round, Session, Stage } from '../harness/contender.js';
import { sendConcurrently } from '../workload/batches.js';
import { LatencyLog, recordArrival } from '../workload/latency.js';
import { startRedis } from './redis-server.js';
import { RedisStream, type Read } from './redis-stream.js';

type RedisRound = (stream: RedisStream, count: number, read: Read) => Round | Promise<Round>;
type Feed = (stream: RedisStream, count: number) => Promise<void>;

const inBatches: Feed = (stream, count) => stream.addInBatches(count);
const concurrently: Feed = (stream, count) => sendConcurrently(count, (index) => stream.add(index));

function endToEnd(feed: Feed): RedisRound {
  return (stream, count, read) => ({
    run: () => Promise.all([feed(stream, count), stream.follow(count, read)]),
  });
}

function producing(feed: Feed): RedisRound {
  return (stream, count, read) => ({
    run: () => feed(stream, count),
    finish: () => stream.drain(count, read),
  });
}

const draining: RedisRound = async (stream, count, read) => {
  await stream.addInBatches(count);
  return { run: () => stream.drain(count, read) };
};

const paced: RedisRound = (stream, count, read) => {
  const log = new LatencyLog(count);
  let arrived = 0;
  const readTimed: Read = (payload) => {
    recordArrival(log.arrivalsUs, arrived++);
    read(payload);
  };
  return {
    run: () => Promise.all([stream.follow(count, readTimed), log.paceEach((index) => stream.add(index))]),
    finish: () => log.percentiles(),
  };
};

function opener(redisRound: RedisRound, producerOptions = {}) {
  return async ({ payloads, tally, dir }: Stage): Promise<Session> => {
    const stream = new RedisStream(await startRedis(dir), payloads, producerOptions);
    return {
      async prepare(count) {
        await stream.create();
        const round = await redisRound(stream, count, (payload) => tally.readBytes(payload));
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

export function concurrentOpener(hasConsumer: boolean, enableAutoPipelining: boolean) {
  return opener(hasConsumer ? endToEnd(concurrently) : producing(concurrently), { enableAutoPipelining });
}
