import assert from 'node:assert/strict';
import type { Contender } from '../../harness/contender.js';
import type { RoundBuilder } from '../../ringstation/contender.js';
import { concurrently, inBatches, withAsyncProduce, type Feed } from '../../ringstation/feeds.js';
import { draining, endToEnd, receiving } from '../../ringstation/rounds.js';
import { onSharedThread } from '../../ringstation/sharing.js';
import { asyncWays, fetching, ways, type Way } from '../../ringstation/ways.js';
import { batchLength } from '../../workload/batches.js';
import { cell } from './cell.js';

const throughBroker: Feed = async ({ broker, station, payloads, count }) => {
  const stationName = station.name;
  for (let index = 0; index < count; index++) {
    // The broker has no flush, but the last message is confirmed after all the others.
    await broker.produce({ stationName, message: payloads.bytes(index), asyncProduce: index < count - 1 });
  }
};

const toTwoStations: RoundBuilder = async (rig) => {
  const second = await rig.broker.station({ name: 'second' });
  const producer = await rig.broker.producer({ stationName: [rig.station.name, second.name] });
  return {
    ...(await endToEnd(() => withAsyncProduce({ ...rig, producer }))(rig)),
    async finish() {
      assert.equal((await second.stats()).messages, rig.count);
      await producer.destroy();
      await second.destroy();
    },
  };
};

const browse: Way = async ({ station, payloads, tally, count }) => {
  for (let from = 1; from <= count;) {
    const page = await station.read({ from, limit: batchLength(payloads) });
    for (const message of page) tally.readBytes(message.getData());
    from += page.length;
  }
  // Reading settles nothing, and a round ends with its group at the end.
  await station.seekGroup('reader', { sequence: count + 1 });
};

export function interfaceCells(): Contender[] {
  const feeds = {
    produceBatch: inBatches(),
    'broker.produce': throughBroker,
    'produce on a shared thread': onSharedThread('produce'),
  };
  const { 'consume on the pool': _base, ...otherWays } = {
    ...ways,
    ...asyncWays,
    'broker.fetchMessages': fetching(({ broker, station }) =>
      broker.fetchMessages({ stationName: station.name, consumerName: 'reader' }),
    ),
    'consume on a shared thread': onSharedThread('consume'),
  };
  return [
    cell('concurrent produce', { messages: 250_000, round: endToEnd(concurrently) }),
    cell('a producer for two stations', { messages: 250_000, round: toTwoStations }),
    ...Object.entries(feeds).map(([name, feed]) => cell(name, { round: endToEnd(feed) })),
    ...Object.entries(otherWays).map(([name, way]) =>
      cell(name, { round: receiving(way, withAsyncProduce) }),
    ),
    cell('station.read', { round: draining(browse) }),
  ];
}
