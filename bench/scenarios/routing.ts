import assert from 'node:assert/strict';
import { rateRatio } from '../harness/figures.js';
import type { Scenario } from '../harness/scenario.js';
import { redisStreams } from '../peers/index.js';
import { checkAndClear, openStation, ringstation, type RoundBuilder } from '../ringstation/contender.js';
import { inBatches } from '../ringstation/feeds.js';
import { poolHandler } from '../ringstation/pool.js';
import { assertAllPassed, messagesThroughStep } from '../ringstation/steps.js';
import { range } from '../workload/batches.js';

const DESTINATIONS = 8;

/** The rig's own station is the first destination. */
const routed: RoundBuilder = async (rig) => {
  const { broker, count } = rig;
  const added = await Promise.all(range(1, DESTINATIONS, (index) => openStation(rig, `events-${index}`)));
  const destinations = [rig, ...added];
  for (const { consumer } of destinations) await consumer.consume(poolHandler(rig, 'read'));

  const exchange = await broker.station({ name: 'exchange' });
  await broker.attachSink({ stationName: exchange.name, name: 'route', headerName: 'to' });
  const producer = await broker.producer({ stationName: exchange.name });
  const names = destinations.map(({ station }) => station.name);
  const feed = inBatches((message, index) => ({ message, headers: { to: names[index % DESTINATIONS]! } }));

  return {
    async run() {
      await feed({ ...rig, producer });
      await broker.idle();
    },
    async finish() {
      assertAllPassed((await exchange.stats()).sinks, count);
      for (const [index, { station }] of destinations.entries()) {
        assert.equal((await station.stats()).messages, Math.ceil((count - index) / DESTINATIONS));
      }
      await producer.destroy();
      await exchange.destroy();
      for (const destination of added) await checkAndClear(destination);
    },
  };
};

export const routing: Scenario = {
  name: 'routing',
  summary: `routing by header to ${DESTINATIONS} stations and consuming there, beside plain Redis Streams`,
  sizesBytes: [100],
  plan({ sizeBytes }) {
    const ours = ringstation({
      name: 'routing',
      note: 'Synced to disk at the exchange and again at the destination, exactly once. Neighbours never share a destination.',
      messages: messagesThroughStep(sizeBytes),
      round: routed,
    });
    return { contenders: [ours, redisStreams], figures: [rateRatio(ours, redisStreams, 8)] };
  },
};
