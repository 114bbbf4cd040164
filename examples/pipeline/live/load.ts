import { setInterval } from 'node:timers/promises';
import type { Producer } from 'ringstation';
import { eventLines } from '../../shared/events.js';

const TICK_MS = 50;
const MEAN_PER_SECOND = 2000;
/** Two waves, whose periods share no factor so that the charts do not repeat. */
const WAVES = [
  { periodMs: 37_000, height: 0.45 },
  { periodMs: 11_000, height: 0.15 },
];

/** Produces shop events, a few of them broken, at a rate that rises and falls, until the signal aborts. */
export async function produceForever(producer: Producer<Buffer>, signal: AbortSignal): Promise<void> {
  const events = eventLines({ count: 50_000, hasFlaws: true }).map((line) => Buffer.from(line));
  let sent = 0;
  for await (const _ of setInterval(TICK_MS, undefined, { signal })) {
    const length = Math.round((rateAt(performance.now()) * TICK_MS) / 1000);
    await producer.produceBatch(
      Array.from({ length }, () => ({
        message: events[sent++ % events.length]!,
        headers: { source: sent % 3 === 0 ? 'app' : 'web' },
      })),
    );
  }
}

function rateAt(timeMs: number): number {
  const swell = WAVES.reduce(
    (sum, { periodMs, height }) => sum + height * Math.sin((2 * Math.PI * timeMs) / periodMs),
    1,
  );
  return MEAN_PER_SECOND * swell;
}
