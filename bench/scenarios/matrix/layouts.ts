import type { Consumer } from 'ringstation';
import type { Contender } from '../../harness/contender.js';
import type { RoundBuilder } from '../../ringstation/contender.js';
import { thenCompressed, withAsyncProduce } from '../../ringstation/feeds.js';
import { batchByBatch, fleet, messageByMessage } from '../../ringstation/fleet.js';
import { poolHandler } from '../../ringstation/pool.js';
import { draining, endToEnd } from '../../ringstation/rounds.js';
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

export function layoutCells(): Contender[] {
  const many = { stations: STATIONS, messages: 1_000_000 };
  const onPool = ways['consume on the pool'];
  return [
    fleet({ name: `${STATIONS} stations`, ...many, feed: messageByMessage }),
    fleet({ name: `${STATIONS} stations by produceBatch`, ...many, feed: batchByBatch }),
    cell(`deliveries to ${GROUPS} groups`, { copies: GROUPS, messages: 50_000, round: toManyGroups }),
    cell('16 partitions', { station: { partitionsNumber: 16 } }),
    cell('draining plain segments', { round: draining(onPool) }),
    cell('draining compressed segments', {
      messages: 250_000,
      round: draining(onPool, thenCompressed(withAsyncProduce)),
    }),
  ];
}
