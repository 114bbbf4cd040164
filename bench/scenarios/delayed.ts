import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { ringstation, type Rig, type RoundBuilder } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import { poolHandler } from '../ringstation/pool.js';

const HOUR_MS = 3_600_000;
const POLL_MS = 2;

const dueWithinADay = inBatches((message, index) => ({
  message,
  delayMs: HOUR_MS + (index % 80_000) * 1000,
}));

// idle() would wait for the delayed messages too.
async function untilNoLag({ station }: Rig): Promise<void> {
  while ((await station.stats()).groups.some(({ lag }) => lag > 0)) await sleep(POLL_MS);
}

function flowingPast(delayedCount: number): RoundBuilder {
  return async (rig) => {
    await rig.consumer.consume(poolHandler(rig, 'read'));
    await dueWithinADay({ ...rig, count: delayedCount });
    await untilNoLag(rig);
    return {
      async run() {
        await inBatches()(rig);
        await untilNoLag(rig);
      },
      finish: async () => assert.equal((await rig.station.stats()).delayed, delayedCount),
    };
  };
}

export const delayed: Scenario = {
  name: 'delayed',
  summary: 'messages flowing through a station in which a million delayed ones wait',
  sizesBytes: [100],
  columns: ['rate', 'peakRssMb'],
  plan() {
    const normal = ringstation({ name: 'none delayed', round: flowingPast(0) });
    const waiting = ringstation({ name: 'a million delayed', round: flowingPast(1_000_000) });
    return {
      contenders: [normal, waiting],
      figures: [
        { of: waiting, metric: 'peakRssMb', target: { under: 300 } },
        rateRatio(waiting, normal, 0.9),
      ],
    };
  },
};
