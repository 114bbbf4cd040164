import { join } from 'node:path';
import { setInterval } from 'node:timers/promises';
import type { Producer } from 'ringstation';
import { writeEvents } from '../../shared/events.js';
import { readLines } from '../../shared/ndjson.js';

const TICK_MS = 50;
const MEAN_PER_SECOND = 2000;
/** Two waves, whose periods share no factor so that the charts do not repeat. */
const WAVES = [
  { periodMs: 37_000, height: 0.45 },
  { periodMs: 11_000, height: 0.15 },
];

/** Shop events, a few of them broken. */
export async function sampleEvents(scratch: string, signal: AbortSignal): Promise<Buffer[]> {
  const path = join(scratch, 'events.ndjson');
  await writeEvents(path, { count: 50_000, hasFlaws: true }, signal);
  const events: Buffer[] = [];
  for await (const { lines } of readLines(path, signal)) for (const line of lines) events.push(line);
  return events;
}

/** Produces the events over and over, at a rate that rises and falls, until the signal aborts. */
export async function produceForever(
  producer: Producer<Buffer>,
  events: Buffer[],
  signal: AbortSignal,
): Promise<void> {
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
