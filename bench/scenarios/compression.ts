import { rateRatio } from '../harness/figures.js';
import type { Readings } from '../harness/metrics.js';
import type { Scenario } from '../harness/scenario.js';
import { ringstation, type Rig, type RoundBuilder } from '../ringstation/contender.js';
import { inBatches, thenCompressed } from '../ringstation/feeds.js';
import { drainOnPool } from '../ringstation/pool.js';
import { draining, endToEnd } from '../ringstation/rounds.js';

// Sixteen segments, so that sealed ones wait for the compressor during nearly all of a round.
const LIVE_BYTES = 512 * 2 ** 20;
const BACKLOG_BYTES = 128 * 2 ** 20;
const AT_REST_BYTES = 16 * 2 ** 20;

async function readCompressionRatio({ station }: Rig): Promise<Readings> {
  const { bytes, storedBytes } = await station.stats();
  return { compressionRatio: bytes / storedBytes };
}

const live: RoundBuilder = async (rig) => ({
  ...(await endToEnd()(rig)),
  finish: () => readCompressionRatio(rig),
});

const compacted: RoundBuilder = async (rig) => {
  const traffic = await endToEnd()(rig);
  await traffic.run();
  return { run: () => rig.station.compact(), finish: () => readCompressionRatio(rig) };
};

export const compression: Scenario = {
  name: 'compression',
  summary:
    'what background compression costs live traffic and the draining of a backlog, and the size at rest after compact()',
  sizesBytes: [100, 1024],
  columns: ['rate', 'compressionRatio'],
  plan({ sizeBytes, scale }) {
    const messages = Math.ceil((LIVE_BYTES * scale) / sizeBytes);
    const off = ringstation({
      name: 'compression off',
      messages,
      station: { compression: false },
      round: live,
    });
    const on = ringstation({ name: 'compression on', messages, round: live });
    const atRest = ringstation({
      name: 'compact()',
      messages: Math.ceil(AT_REST_BYTES / sizeBytes),
      round: compacted,
    });
    const backlogMessages = Math.ceil((BACKLOG_BYTES * scale) / sizeBytes);
    const plainBacklog = ringstation({
      name: 'plain backlog',
      messages: backlogMessages,
      station: { compression: false },
      round: draining(drainOnPool),
    });
    const compressedBacklog = ringstation({
      name: 'compressed backlog',
      messages: backlogMessages,
      round: draining(drainOnPool, thenCompressed(inBatches())),
    });
    return {
      contenders: [off, on, atRest, plainBacklog, compressedBacklog],
      figures: [
        rateRatio(on, off, 0.9),
        { of: atRest, metric: 'compressionRatio', target: { atLeast: 3 } },
        rateRatio(compressedBacklog, plainBacklog, 0.7),
      ],
    };
  },
};
