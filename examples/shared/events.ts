import { writeFile } from 'node:fs/promises';
import { formatCount, withProgress } from './terminal.js';

export interface EventOptions {
  count: number;
  /** Whether a few of the events are broken. */
  hasFlaws: boolean;
}

export interface EventTotals {
  count: number;
  /** How many of those are broken. */
  flawed: number;
  /** The sum of the field `cents`, which purchases and refunds have. */
  cents: number;
}

const SEED = 0x2545f491;
const START_SECONDS = Date.UTC(2026, 0, 1) / 1000;
const EVENTS_PER_WRITE = 4096;
const TYPES = weighted({ view: 55, search: 20, cart: 14, purchase: 10, refund: 1 });
const CITIES = weighted({ London: 8, 'New York': 7, Tokyo: 5, 'São Paulo': 4, Lagos: 3, Zürich: 1 });
const FLAWED_EVENTS = [
  '{"time":1767225600,"type":"view","user":7,"ci',
  '{"time":1767225600,"user":7,"city":"Lagos"}',
  '{"time":1767225600,"type":"purchase","user":7,"city":"Tokyo","cents":"4.99"}',
];
const MOST_FLAWS = 7;
const LEAST_FLAW_DISTANCE = 100;

/** Writes a web shop's events as NDJSON. They are the same on every run. */
export async function writeEvents(
  path: string,
  options: EventOptions,
  signal: AbortSignal,
): Promise<EventTotals> {
  const totals = { count: 0, flawed: 0, cents: 0 };
  await withProgress(
    () => ({ fraction: totals.count / options.count, text: formatCount(totals.count, 'event') }),
    () => writeFile(path, eventChunks(options, totals), { signal }),
  );
  return totals;
}

/** The lines that `writeEvents` writes. */
export function eventLines(options: EventOptions): string[] {
  const chunks = eventChunks(options, { count: 0, flawed: 0, cents: 0 });
  return [...chunks].flatMap((chunk) => chunk.trimEnd().split('\n'));
}

function* eventChunks({ count, hasFlaws }: EventOptions, totals: EventTotals): Generator<string> {
  const below = seededRandom(SEED);
  const flawDistance = Math.max(LEAST_FLAW_DISTANCE, Math.ceil(count / MOST_FLAWS));
  let timeSeconds = START_SECONDS;
  while (totals.count < count) {
    let chunk = '';
    for (const last = Math.min(count, totals.count + EVENTS_PER_WRITE); totals.count < last; totals.count++) {
      if (hasFlaws && totals.count % flawDistance === flawDistance >> 1) {
        chunk += `${FLAWED_EVENTS[totals.flawed++ % FLAWED_EVENTS.length]}\n`;
        continue;
      }
      if (below(30) === 0) timeSeconds++;
      const type = TYPES[below(TYPES.length)];
      const city = CITIES[below(CITIES.length)];
      // A template is several times faster than JSON.stringify, and no value here needs escaping.
      chunk += `{"time":${timeSeconds},"type":"${type}","user":${1 + below(250_000)},"city":"${city}"`;
      if (type === 'purchase' || type === 'refund') {
        const cents = (type === 'refund' ? -1 : 1) * (499 + 100 * below(1 + below(300)));
        totals.cents += cents;
        chunk += `,"cents":${cents}`;
      }
      chunk += '}\n';
    }
    yield chunk;
  }
}

function weighted(weights: Record<string, number>): string[] {
  return Object.entries(weights).flatMap(([value, weight]) => Array<string>(weight).fill(value));
}

/** Xorshift32. The function returns a whole number below its argument. */
function seededRandom(seed: number): (limit: number) => number {
  let state = seed;
  return (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 1) % limit;
  };
}
