import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { bareRingOnDisk } from '../peers/bare-ring.js';
import { bullMq, jetStream, plainjob, redisStreams } from '../peers/index.js';
import { poolContenders } from '../ringstation/throughput.js';

const timesRedisBySize = new Map([
  [100, 30],
  [1024, 10],
]);

export const disk: Scenario = {
  name: 'disk',
  summary: 'produce, consume and ack on disk, beside durable queues',
  sizesBytes: [...timesRedisBySize.keys()],
  plan({ sizeBytes }) {
    const ours = poolContenders('disk');
    return {
      contenders: [...ours, redisStreams, jetStream, plainjob, bullMq, bareRingOnDisk],
      figures: ours.flatMap((contender) => [
        rateRatio(contender, redisStreams, timesRedisBySize.get(sizeBytes)),
        rateRatio(contender, bareRingOnDisk),
      ]),
    };
  },
};
