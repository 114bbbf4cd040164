import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { produceCommand } from '../ringstation/command-line.js';
import { ringstation } from '../ringstation/contender.js';
import { withAsyncProduce } from '../ringstation/feeds.js';
import { producing } from '../ringstation/rounds.js';

const FILE_BYTES = 1e9;

export const cli: Scenario = {
  name: 'cli',
  summary: 'the command line producing a 1 GB NDJSON file, beside the library producing the same lines',
  sizesBytes: [100],
  columns: ['rate', 'peakRssMb'],
  plan({ sizeBytes, scale }) {
    const messages = Math.ceil((FILE_BYTES * scale) / (sizeBytes + 1));
    const ours = { ...produceCommand('CLI produce'), messages };
    const library = ringstation({
      name: 'library',
      note: 'asyncProduce of Buffers that are in memory already, so it neither reads nor checks them.',
      messages,
      round: producing(withAsyncProduce),
    });
    return {
      rounds: 3,
      contenders: [ours, library],
      figures: [{ of: ours, metric: 'peakRssMb', target: { under: 300 } }, rateRatio(ours, library, 0.5)],
    };
  },
};
