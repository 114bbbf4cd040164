import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { bareFunction } from '../peers/bare-function.js';
import { ringstation, type RoundBuilder } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import { poolHandler } from '../ringstation/pool.js';
import { assertAllPassed, messagesThroughStep } from '../ringstation/steps.js';

const MOST_HEAVY_MESSAGES = 25_000;

/** Times producing, the function and a pool handler that reads its output, up to the last ack. */
function through(file: string, exportName?: string): RoundBuilder {
  return async (rig) => {
    const { broker, station, consumer, count } = rig;
    const module = new URL(`../workload/${file}`, import.meta.url);
    await broker.attachFunction({ stationName: station.name, name: 'step', module, export: exportName });
    await consumer.consume(poolHandler(rig, 'readMarked'));
    return {
      async run() {
        await inBatches()(rig);
        await broker.idle();
      },
      finish: async () => assertAllPassed((await station.stats()).functions, count),
    };
  };
}

const heavy = (threads: number, messages: number) =>
  ringstation({
    name: `CPU-heavy function ×${threads}`,
    threads,
    messages: Math.min(messages, MOST_HEAVY_MESSAGES),
    round: through('functions.js', 'compute'),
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
      round: through('functions.js', 'mark'),
    });
    const sdk = ringstation({
      name: 'SDK function',
      note: 'The same function, in a module written for the memphis-functions SDK.',
      messages,
      round: through('sdk-function.js'),
    });
    const [one, two] = [heavy(1, messages), heavy(2, messages)];
    return {
      contenders: [plain, sdk, bareFunction, one, two],
      figures: [rateRatio(plain, bareFunction, 0.7), rateRatio(sdk, bareFunction), rateRatio(two, one, 1.8)],
    };
  },
};
