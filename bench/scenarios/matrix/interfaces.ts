import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Contender } from '../../harness/contender.js';
import type { Rig } from '../../ringstation/contender.js';
import { concurrently, inBatches, withAsyncProduce, type Feed } from '../../ringstation/feeds.js';
import { endToEnd, receiving } from '../../ringstation/rounds.js';
import type { Order, SharedProducerData } from '../../ringstation/threads/shared-producer.js';
import { asyncWays, ways } from '../../ringstation/ways.js';
import { cell } from './cell.js';

const throughBroker: Feed = async ({ broker, station, payloads, count }) => {
  const stationName = station.name;
  for (let index = 0; index < count; index++) {
    // The broker has no flush, but the last message is confirmed after all the others.
    await broker.produce({ stationName, message: payloads.bytes(index), asyncProduce: index < count - 1 });
  }
};

function startSharedProducer({ broker, payloads }: Rig): Worker {
  const workerData: SharedProducerData = { shared: broker.share(), sizeBytes: payloads.sizeBytes };
  const file = new URL('../../ringstation/threads/shared-producer.js', import.meta.url);
  return new Worker(file, { workerData, transferList: [workerData.shared.port] });
}

function fromSharedThread(): Feed {
  let worker: Worker | undefined;
  return async (rig) => {
    worker ??= startSharedProducer(rig);
    worker.postMessage({ stationName: rig.station.name, count: rig.count } satisfies Order);
    await once(worker, 'message');
  };
}

export function interfaceCells(): Contender[] {
  const feeds = {
    'concurrent produce': concurrently,
    produceBatch: inBatches(),
    'broker.produce': throughBroker,
    'shared thread': fromSharedThread(),
  };
  const { 'consume on the pool': _base, ...otherWays } = { ...ways, ...asyncWays };
  return [
    ...Object.entries(feeds).map(([name, feed]) => cell(name, { round: endToEnd(feed) })),
    ...Object.entries(otherWays).map(([name, way]) =>
      cell(name, { round: receiving(way, withAsyncProduce) }),
    ),
  ];
}
