import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { bareThreads } from '../peers/bare-threads.js';
import { ringstation } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import { endToEnd } from '../ringstation/rounds.js';

const TARGET_THREADS = 2;

const pool = (threads: number) =>
  ringstation({ name: `threads ×${threads}`, threads, round: endToEnd(inBatches(), 'compute') });

export const cpu: Scenario = {
  name: 'cpu',
  summary: 'a CPU-bound handler on several threads against one, beside bare worker threads',
  sizesBytes: [100],
  plan({ threads = TARGET_THREADS }) {
    const [one, bareOne] = [pool(1), bareThreads(1)];
    if (threads === 1) return { contenders: [one, bareOne], figures: [rateRatio(one, bareOne)] };

    const [many, bareMany] = [pool(threads), bareThreads(threads)];
    return {
      contenders: [one, many, bareOne, bareMany],
      figures: [
        rateRatio(many, one, threads === TARGET_THREADS ? 1.8 : undefined),
        rateRatio(bareMany, bareOne),
        rateRatio(many, bareMany),
      ],
    };
  },
};
