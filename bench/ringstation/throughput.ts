import type { Contender } from '../harness/contender.js';
import { ringstation } from './contender.js';
import { inBatches, withAsyncProduce } from './feeds.js';
import { endToEnd } from './rounds.js';

const guarantees = {
  disk: 'Confirmed after fdatasync, at least once.',
  memory: 'Memory only, acks and redelivery.',
};

/** Default options, by both fast ways to produce. */
export function throughputContenders(storageType: keyof typeof guarantees): Contender[] {
  return Object.entries({ asyncProduce: withAsyncProduce, produceBatch: inBatches() }).map(([way, feed]) =>
    ringstation({
      name: `${storageType} ${way}`,
      note: `${guarantees[storageType]} Buffers in, one call of a synchronous pool handler for each message.`,
      station: { storageType },
      round: endToEnd(feed),
    }),
  );
}
