import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { ringstation } from '../ringstation/contender.js';
import { inBatches, withAsyncProduce } from '../ringstation/feeds.js';
import { batchByBatch, fleet, messageByMessage } from '../ringstation/fleet.js';
import { endToEnd } from '../ringstation/rounds.js';

const ACTIVE_STATIONS = 500;
const IDLE_STATIONS = 1000;
// Rounds sized by time would shrink until they measured only one sync for each station.
const BYTES_A_ROUND = 150_000_000;

const feeds = [
  { way: 'asyncProduce', toOne: withAsyncProduce, toMany: messageByMessage, unit: 'message' },
  { way: 'produceBatch', toOne: inBatches(), toMany: batchByBatch, unit: 'batch' },
];

export const stations: Scenario = {
  name: 'stations',
  summary: `the total rate of ${ACTIVE_STATIONS} stations on disk against one, and the memory of ${IDLE_STATIONS.toLocaleString('en')} idle ones`,
  sizesBytes: [100],
  columns: ['rate', 'rssMb'],
  plan({ sizeBytes, scale }) {
    const messages = Math.ceil((BYTES_A_ROUND * scale) / sizeBytes);
    const pairs = feeds.map(({ way, toOne, toMany, unit }) => ({
      one: ringstation({ name: `one station, ${way}`, messages, round: endToEnd(toOne) }),
      many: fleet({
        name: `${ACTIVE_STATIONS} stations, ${way}`,
        note: `Each ${unit} goes to the next station, and each station has a pool consumer.`,
        messages,
        stations: ACTIVE_STATIONS,
        feed: toMany,
      }),
    }));
    const idle = fleet({
      name: `${IDLE_STATIONS} idle stations`,
      note: 'Each has a producer and a waiting pool consumer, and has just handled one message.',
      messages: IDLE_STATIONS,
      isUntimed: true,
      stations: IDLE_STATIONS,
      feed: messageByMessage,
    });
    return {
      contenders: [...pairs.flatMap(({ one, many }) => [one, many]), idle],
      figures: [
        ...pairs.map(({ one, many }) => rateRatio(many, one, 0.25)),
        { of: idle, metric: 'rssMb', target: { under: 300 } },
      ],
    };
  },
};
