import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { redisConcurrent } from '../peers/index.js';
import { ringstation } from '../ringstation/contender.js';
import { concurrently } from '../ringstation/feeds.js';
import { endToEnd, producing } from '../ringstation/rounds.js';
import { CALLERS } from '../workload/batches.js';

export const concurrent: Scenario = {
  name: 'concurrent',
  summary: `${CALLERS.toLocaleString('en')} callers that each await one produce after another, beside Redis Streams`,
  sizesBytes: [100],
  roundMs: 400,
  plan() {
    const consumed = ringstation({ name: 'concurrent', keepsStation: true, round: endToEnd(concurrently) });
    const alone = ringstation({
      name: 'concurrent, produce only',
      keepsStation: true,
      round: producing(concurrently),
    });
    const [consumedPeers, alonePeers] = [redisConcurrent(true), redisConcurrent(false)];
    return {
      contenders: [consumed, ...consumedPeers, alone, ...alonePeers],
      figures: [
        ...consumedPeers.map((peer) => rateRatio(consumed, peer, 8)),
        ...alonePeers.map((peer) => rateRatio(alone, peer)),
      ],
    };
  },
};
