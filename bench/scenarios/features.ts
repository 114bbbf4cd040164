import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { ringstation } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import { endToEnd } from '../ringstation/rounds.js';

const NEVER_REACHED = 1_000_000_000;

export const features: Scenario = {
  name: 'features',
  summary: 'the cost of features that are set but never triggered, and of 1% of messages failing once',
  sizesBytes: [100],
  plan() {
    const plain = ringstation({ name: 'plain', round: endToEnd() });
    const unused = ringstation({
      name: 'unused features',
      station: {
        retentionType: 'messages',
        retentionValue: NEVER_REACHED,
        maxBacklog: NEVER_REACHED,
        whenFull: 'reject',
        idempotencyWindowMs: 600_000,
        dlsStation: 'dead-letters',
      },
      consumer: {
        retry: { mode: 'exponential', intervalMs: 100, maxIntervalMs: 60_000, jitter: 0.2 },
        maxMsgDeliveries: 10,
        maxAckTimeMs: 60_000,
      },
      round: endToEnd(),
    });
    const failing = ringstation({
      name: '1% failing once',
      consumer: { retry: { mode: 'fixed', intervalMs: 10 } },
      round: endToEnd(inBatches(), 'failSomeOnce'),
    });
    return {
      contenders: [plain, unused, failing],
      figures: [rateRatio(unused, plain, 0.95), rateRatio(failing, plain, 0.5)],
    };
  },
};
