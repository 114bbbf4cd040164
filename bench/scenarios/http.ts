import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { redisProducing } from '../peers/index.js';
import { ringstation } from '../ringstation/contender.js';
import { producingOverHttp } from '../ringstation/gateway.js';

export const http: Scenario = {
  name: 'http',
  summary: 'batch produce over HTTP from another process, beside producing to Redis Streams',
  sizesBytes: [100],
  plan() {
    const ours = ringstation({
      name: 'over HTTP',
      note: 'Confirmed after fdatasync. NDJSON, of which each line is checked; batches and pipelining as for Redis.',
      round: producingOverHttp('batch'),
    });
    return { contenders: [ours, redisProducing], figures: [rateRatio(ours, redisProducing, 2)] };
  },
};
