import type { Contender } from '../harness/contender.js';
import { ringstation, type RoundBuilder } from './contender.js';
import { inBatches, oneAtATime, withAsyncProduce, withWrite, type Feed } from './feeds.js';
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
  const fedBy = (way: string, feed: Feed) => storedIn(storageType, way, driving, endToEnd(feed));
  return { write: fedBy('write', withWrite('bytes')), ...fedEachWay(fedBy) };
}

export function callingThreadContenders() {
  const driving = "Buffers in, one call of a synchronous handler on the producer's thread for each message.";
  return fedEachWay((way, feed) =>
    storedIn('memory', `${way}, calling thread`, driving, receiving(ways.consume, feed)),
  );
}

const DRIVEN_WITH_STRINGS =
  'Strings in, and a pool handler that decodes each: the work that thread-stream does.';

export const writingStrings = storedIn(
  'memory',
  'write, strings',
  DRIVEN_WITH_STRINGS,
  endToEnd(withWrite('text'), 'readText'),
);

export const withStrings = storedIn('memory', 'asyncProduce, strings', DRIVEN_WITH_STRINGS, (rig) => {
  const feed = oneAtATime((_, index) => ({ message: rig.payloads.text(index), asyncProduce: true }));
  return endToEnd(feed, 'readText')(rig);
});

export const withAsyncHandler = storedIn(
  'memory',
  'asyncProduce, async on calling thread',
  "Buffers in, and an async handler on the producer's thread, as fastq's promises need.",
  receiving(asyncWays['async consume'], withAsyncProduce),
);
