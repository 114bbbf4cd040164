import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { redisStreams } from '../peers/index.js';
import { ringstation } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import { endToEnd } from '../ringstation/rounds.js';
import { cyclingKeys, threeHeaders } from '../workload/envelopes.js';

export const keyed: Scenario = {
  name: 'keyed',
  summary:
    "a key, three headers and a msgId on every message, with ordered: 'key', beside plain Redis Streams",
  sizesBytes: [100],
  plan() {
    const keyOf = cyclingKeys(1000);
    const feed = inBatches((message, index) => ({
      message,
      producerPartitionKey: keyOf(index),
      msgId: `order-${index}`,
      headers: threeHeaders(index),
    }));
    const ours = ringstation({ name: 'keyed', consumer: { ordered: 'key' }, round: endToEnd(feed) });
    return { contenders: [ours, redisStreams], figures: [rateRatio(ours, redisStreams, 4)] };
  },
};
