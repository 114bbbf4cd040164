import type { Contender } from '../harness/contender.js';
import { ringstation, type RoundBuilder } from './contender.js';
import { inBatches, oneAtATime, withAsyncProduce, type Feed } from './feeds.js';
import { endToEnd, receiving } from './rounds.js';
import { asyncWays, ways } from './ways.js';

const guarantees = {
  disk: 'Confirmed after fdatasync, at least once.',
  memory: 'Memory only, acks and redelivery.',
};

type StorageType = keyof typeof guarantees;

function fedEachWay(contender: (way: string, feed: Feed) => Contender) {
  return {
    asyncProduce: contender('asyncProduce', withAsyncProduce),
    produceBatch: contender('produceBatch', inBatches()),
  };
}

/** With default options, on one station for all rounds, as the peers keep their servers, threads and buffers. */
function storedIn(storageType: StorageType, name: string, driving: string, round: RoundBuilder): Contender {
  return ringstation({
    name: `${storageType} ${name}`,
    note: `${guarantees[storageType]} ${driving}`,
    station: { storageType },
    keepsStation: true,
    round,
  });
}

export function poolContenders(storageType: StorageType) {
  const driving = 'Buffers in, one call of a synchronous pool handler for each message.';
  return fedEachWay((way, feed) => storedIn(storageType, way, driving, endToEnd(feed)));
}

export function callingThreadContenders() {
  const driving = "Buffers in, one call of a synchronous handler on the producer's thread for each message.";
  return fedEachWay((way, feed) =>
    storedIn('memory', `${way}, calling thread`, driving, receiving(ways.consume, feed)),
  );
}

export const withStrings = storedIn(
  'memory',
  'asyncProduce, strings',
  'Strings in, and a pool handler that decodes each: the work that thread-stream does.',
  (rig) => {
    const feed = oneAtATime((_, index) => ({ message: rig.payloads.text(index), asyncProduce: true }));
    return endToEnd(feed, 'readText')(rig);
  },
);

export const withAsyncHandler = storedIn(
  'memory',
  'asyncProduce, async on calling thread',
  "Buffers in, and an async handler on the producer's thread, as fastq's promises need.",
  receiving(asyncWays['async consume'], withAsyncProduce),
);
