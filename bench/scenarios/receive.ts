import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { redisDraining } from '../peers/index.js';
import { ringstation } from '../ringstation/contender.js';
import { draining } from '../ringstation/rounds.js';
import { asyncWays, ways } from '../ringstation/ways.js';

export const receive: Scenario = {
  name: 'receive',
  summary: 'each way to receive draining a backlog on disk, beside Redis Streams draining one',
  sizesBytes: [100],
  // Writing a backlog takes longer than draining it.
  roundMs: 300,
  plan({ sizeBytes }) {
    const ours = Object.entries({ ...ways, ...asyncWays }).map(([name, way]) =>
      ringstation({ name, round: draining(way) }),
    );
    return {
      contenders: [...ours, redisDraining],
      figures: ours.map((contender) =>
        rateRatio(contender, redisDraining, sizeBytes === 100 ? 10 : undefined),
      ),
    };
  },
};
