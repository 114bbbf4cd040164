import assert from 'node:assert/strict';
import type { Consumer } from 'ringstation';
import type { Contender } from '../../harness/contender.js';
import type { Rig, RoundBuilder } from '../../ringstation/contender.js';
import { withAsyncProduce, type Feed } from '../../ringstation/feeds.js';
import { fleet, messageByMessage } from '../../ringstation/fleet.js';
import { poolHandler } from '../../ringstation/pool.js';
import { draining, endToEnd } from '../../ringstation/rounds.js';
import { throughFunction } from '../../ringstation/steps.js';
import { ways } from '../../ringstation/ways.js';
import { range } from '../../workload/batches.js';
import { cell } from './cell.js';

const STATIONS = 500;
const GROUPS = 50;

const toManyGroups: RoundBuilder = async (rig) => {
  const { broker, station, threads } = rig;
  const others: Consumer[] = [];
  for (const consumerName of range(1, GROUPS, (index) => `reader-${index}`)) {
    const consumer = await broker.consumer({ stationName: station.name, consumerName, parallelism: threads });
    await consumer.consume(poolHandler(rig, 'read'));
    others.push(consumer);
  }
  const round = await endToEnd(async () => {
    await withAsyncProduce(rig);
    await broker.idle();
  })(rig);
  return {
    ...round,
    async finish() {
      for (const other of others) await other.destroy();
    },
  };
};

const thenCompressed: Feed = async (rig) => {
  await withAsyncProduce(rig);
  await rig.station.compact();
  const { bytes, storedBytes } = await rig.station.stats();
  assert(storedBytes < bytes);
};

/** The messages are produced to another station, and `link` brings them to the rig's own. */
function relayed(link: (rig: Rig, stationName: string) => Promise<Consumer | void>): RoundBuilder {
  return async (rig) => {
    const source = await rig.broker.station({ name: 'source' });
    const relay = await link(rig, source.name);
    const producer = await rig.broker.producer({ stationName: source.name });
    const round = await endToEnd(async () => {
      await withAsyncProduce({ ...rig, producer });
      await rig.broker.idle();
    })(rig);
    return {
      ...round,
      async finish() {
        await relay?.destroy();
        await source.destroy();
      },
    };
  };
}

const bySink = relayed(({ broker, station }, stationName) =>
  broker.attachSink({ stationName, name: 'copy', toStation: station.name }),
);

const byHandler = relayed(async (rig, stationName) => {
  const consumer = await rig.broker.consumer({
    stationName,
    consumerName: 'relay',
    parallelism: rig.threads,
  });
  await consumer.consume(poolHandler(rig, 'forward', { forwardTo: rig.station.name }));
  return consumer;
});

export function layoutCells(messages: number): Contender[] {
  const onPool = ways['consume on the pool'];
  return [
    fleet({ name: `${STATIONS} stations`, stations: STATIONS, feed: messageByMessage }),
    cell(`${GROUPS} groups, by deliveries`, {
      copies: GROUPS,
      messages: Math.ceil(messages / 10),
      round: toManyGroups,
    }),
    cell('16 partitions', { station: { partitionsNumber: 16 } }),
    cell('draining plain segments', { round: draining(onPool) }),
    cell('draining compressed segments', { round: draining(onPool, thenCompressed) }),
    cell('a function that changes nothing', {
      round: throughFunction({ exportName: 'passOn', feed: withAsyncProduce, handler: 'read' }),
    }),
    cell('a sink', { round: bySink }),
    cell('context.produce', { messages: Math.ceil(messages / 5), round: byHandler }),
  ];
}
