import type { Contender } from '../harness/contender.js';
import { ringstation } from './contender.js';
import { inBatches, withAsyncProduce } from './feeds.js';
import { endToEnd, receiving } from './rounds.js';
import { ways } from './ways.js';

const guarantees = {
  disk: 'Confirmed after fdatasync, at least once.',
  memory: 'Memory only, acks and redelivery.',
};

const fastFeeds = Object.entries({ asyncProduce: withAsyncProduce, produceBatch: inBatches() });

/** Default options, by both fast ways to produce. */
export function throughputContenders(storageType: keyof typeof guarantees): Contender[] {
  return fastFeeds.map(([way, feed]) =>
    ringstation({
      name: `${storageType} ${way}`,
      note: `${guarantees[storageType]} Buffers in, one call of a synchronous pool handler for each message.`,
      station: { storageType },
      round: endToEnd(feed),
    }),
  );
}

export function callingThreadContenders(): Contender[] {
  return fastFeeds.map(([way, feed]) =>
    ringstation({
      name: `memory ${way}, calling thread`,
      note: `${guarantees.memory} Buffers in, one call of a synchronous handler on the producer's thread for each message.`,
      station: { storageType: 'memory' },
      round: receiving(ways.consume, feed),
    }),
  );
}
