import type { Scenario } from '../harness/scenario.js';
import { ringstation, type RoundBuilder } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import { drainOnPool } from '../ringstation/pool.js';

const BACKLOG_BYTES = 2 * 2 ** 30;

const writeThenDrain: RoundBuilder = (rig) => {
  let writeMs = 0;
  return {
    async run() {
      const startMs = performance.now();
      await inBatches()(rig);
      writeMs = performance.now() - startMs;
      await drainOnPool(rig);
    },
    finish: () => ({ writeMs }),
  };
};

export const backlog: Scenario = {
  name: 'backlog',
  summary: 'a 2 GiB backlog written, then drained',
  sizesBytes: [100],
  columns: ['peakRssMb', 'elapsedMs', 'writeMs'],
  plan({ sizeBytes, scale }) {
    const messages = Math.ceil((BACKLOG_BYTES * scale) / sizeBytes);
    const ours = ringstation({ name: 'backlog', messages, round: writeThenDrain });
    return {
      rounds: 1,
      contenders: [ours],
      figures: [{ of: ours, metric: 'peakRssMb', target: { under: 300 } }],
    };
  },
};
