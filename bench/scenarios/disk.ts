import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { bareRingOnDisk } from '../peers/bare-ring.js';
import { bullMq, jetStream, plainjob, redisStreams } from '../peers/index.js';
import { poolContenders } from '../ringstation/throughput.js';

const batchTimesRedisBySize = new Map([
  [100, 30],
  [1024, 10],
]);

export const disk: Scenario = {
  name: 'disk',
  summary: 'produce, consume and ack on disk, beside durable queues',
  sizesBytes: [...batchTimesRedisBySize.keys()],
  plan({ sizeBytes }) {
    const { write, asyncProduce, produceBatch } = poolContenders('disk');
    const ours = [write, asyncProduce, produceBatch];
    return {
      contenders: [...ours, redisStreams, jetStream, plainjob, bullMq, bareRingOnDisk],
      figures: [
        rateRatio(write, redisStreams, sizeBytes === 100 ? 40 : undefined),
        rateRatio(asyncProduce, redisStreams),
        rateRatio(produceBatch, redisStreams, batchTimesRedisBySize.get(sizeBytes)),
        ...ours.map((contender) => rateRatio(contender, bareRingOnDisk)),
      ],
    };
  },
};
