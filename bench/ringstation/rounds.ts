import type { Round } from '../harness/contender.js';
import type { RoundBuilder } from './contender.js';
import { inBatches, type Feed } from './feeds.js';
import { drainOnPool, poolHandler, type HandlerName } from './pool.js';
import type { Way } from './ways.js';

/** Times producing while a pool handler consumes, up to the last ack. */
export function endToEnd(feed: Feed = inBatches(), handler: HandlerName = 'read'): RoundBuilder {
  return async (rig): Promise<Round> => {
    await rig.consumer.consume(poolHandler(rig, handler));
    return {
      async run() {
        await feed(rig);
        await rig.consumer.idle();
      },
    };
  };
}

/** The same for any way to receive. */
export function receiving(way: Way, feed: Feed): RoundBuilder {
  return (rig) => ({
    async run() {
      await Promise.all([way(rig), feed(rig)]);
      await rig.consumer.idle();
    },
  });
}

/** Times only the producing. The messages are consumed afterwards, to check them. */
export function producing(feed: Feed): RoundBuilder {
  return (rig) => ({ run: () => feed(rig), finish: () => drainOnPool(rig) });
}

/** Times only the consuming, of a backlog that is written beforehand. */
export function draining(receive: Way, fill: Feed = inBatches()): RoundBuilder {
  return async (rig) => {
    await fill(rig);
    return {
      async run() {
        await receive(rig);
        await rig.consumer.idle();
      },
    };
  };
}
