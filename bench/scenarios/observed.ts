import type { Scenario } from '../harness/scenario.js';
import { ringstation, type Rig, type RoundBuilder } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import { serveTo } from '../ringstation/gateway.js';
import { poolHandler } from '../ringstation/pool.js';
import { assertAllPassed } from '../ringstation/steps.js';

const BYTES_A_ROUND = 160_000_000;
// In this order, neither a steady drift nor going first favours one side.
const IS_WATCHED = [false, true, true, false, true, false, false, true];

async function openPipeline(rig: Rig) {
  const { broker, station, consumer } = rig;
  const source = await broker.station({ name: 'source' });
  const module = new URL('../workload/functions.js', import.meta.url);
  await broker.attachFunction({ stationName: source.name, name: 'step', module, export: 'mark' });
  await broker.attachSink({ stationName: source.name, name: 'copy', toStation: station.name });
  await consumer.consume(poolHandler(rig, 'readMarked'));
  return { source, producer: await broker.producer({ stationName: source.name }) };
}

/** Two processes would differ by more than the cost in question. So one is watched and left alone in turns. */
const inStretches: RoundBuilder = async (rig) => {
  const watcher = await serveTo('watcher', rig);
  const { source, producer } = await openPipeline(rig);
  const count = rig.count / IS_WATCHED.length;
  const totalMs = { watched: 0, unwatched: 0 };
  let looks = 0;
  return {
    async run() {
      for (const [turn, isWatched] of IS_WATCHED.entries()) {
        await watcher.ask(isWatched);
        const startMs = performance.now();
        await inBatches()({ ...rig, producer, first: turn * count, count });
        await rig.broker.idle();
        totalMs[isWatched ? 'watched' : 'unwatched'] += performance.now() - startMs;
        looks += await watcher.ask<number>(false);
      }
    },
    async finish() {
      const { functions, sinks } = await source.stats();
      for (const steps of [functions, sinks]) assertAllPassed(steps, rig.count);
      await producer.destroy();
      await source.destroy();
      const rateOver = (ms: number) => (rig.count / 2 / ms) * 1000;
      return {
        costPercent: (1 - totalMs.unwatched / totalMs.watched) * 100,
        watchedRate: rateOver(totalMs.watched),
        unwatchedRate: rateOver(totalMs.unwatched),
        looksPerSecond: (looks / totalMs.watched) * 1000,
      };
    },
  };
};

export const observed: Scenario = {
  name: 'observed',
  summary:
    "what a dashboard's requests and a scrape each second cost a pipeline: function, sink and pool consumer",
  sizesBytes: [100],
  columns: ['costPercent', 'watchedRate', 'unwatchedRate', 'looksPerSecond'],
  plan({ sizeBytes, scale }) {
    const ours = ringstation({
      name: 'pipeline',
      note: 'Another process asks for /stats and /metrics. No browser draws the page, and the gateway listens throughout.',
      messages: Math.ceil((BYTES_A_ROUND * scale) / sizeBytes / IS_WATCHED.length) * IS_WATCHED.length,
      round: inStretches,
    });
    return { contenders: [ours], figures: [{ of: ours, metric: 'costPercent', target: { under: 5 } }] };
  },
};
