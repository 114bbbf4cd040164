import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { bareFunction } from '../peers/bare-function.js';
import { ringstation } from '../ringstation/contender.js';
import { messagesThroughStep, throughFunction } from '../ringstation/steps.js';

const MOST_HEAVY_MESSAGES = 25_000;

const heavy = (threads: number, messages: number) =>
  ringstation({
    name: `CPU-heavy function ×${threads}`,
    threads,
    messages: Math.min(messages, MOST_HEAVY_MESSAGES),
    round: throughFunction({ exportName: 'compute' }),
  });

export const functions: Scenario = {
  name: 'function',
  summary:
    'a parse-change-serialise function beside a bare loop, and a CPU-heavy one on two threads against one',
  sizesBytes: [100],
  plan({ sizeBytes }) {
    const messages = messagesThroughStep(sizeBytes);
    const plain = ringstation({
      name: 'function',
      note: 'Input and output are each synced to disk, exactly once. A pool handler reads the output.',
      messages,
      round: throughFunction({ exportName: 'mark' }),
    });
    const sdk = ringstation({
      name: 'SDK function',
      note: 'The same function, in a module written for the memphis-functions SDK.',
      messages,
      round: throughFunction({ file: 'sdk-function.js' }),
    });
    const [one, two] = [heavy(1, messages), heavy(2, messages)];
    return {
      contenders: [plain, sdk, bareFunction, one, two],
      figures: [rateRatio(plain, bareFunction, 0.7), rateRatio(sdk, bareFunction), rateRatio(two, one, 1.8)],
    };
  },
};
