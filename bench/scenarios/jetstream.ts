import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { bareNats, bareNatsProducing, NATS_IS_NOT_SLOWED } from '../peers/index.js';
import { startNats } from '../peers/nats-server.js';
import { ringstation, type RoundBuilder } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import { endToEnd, producing, receiving } from '../ringstation/rounds.js';
import { ways } from '../ringstation/ways.js';

const onNats = (name: string, round: RoundBuilder) =>
  ringstation({
    name: `on NATS, ${name}`,
    note: NATS_IS_NOT_SLOWED,
    backend: async ({ dir }) => ({ servers: [await startNats(dir)] }),
    round,
  });

export const jetstream: Scenario = {
  name: 'jetstream',
  summary: 'the JetStream store on one nats-server, beside the bare client doing the same work',
  sizesBytes: [100],
  plan() {
    const alone = onNats('produce only', producing(inBatches()));
    const consumed = [
      onNats('calling thread', receiving(ways.consume, inBatches())),
      onNats('pool', endToEnd()),
    ];
    return {
      contenders: [alone, bareNatsProducing, ...consumed, bareNats],
      figures: [
        rateRatio(alone, bareNatsProducing, 0.9),
        ...consumed.map((ours) => rateRatio(ours, bareNats, 0.9)),
      ],
    };
  },
};
