import type { Producer } from 'ringstation';
import type { Contender } from '../harness/contender.js';
import { BATCHES_IN_FLIGHT, range, sendInBatches, type Load } from '../workload/batches.js';
import { assertAllAcked, openBroker } from './contender.js';
import { poolHandler } from './pool.js';

type FleetFeed = (producers: Producer[], load: Load) => Promise<unknown>;

/** Each message goes to the next station. */
export const messageByMessage: FleetFeed = async (producers, { payloads, count }) => {
  for (let index = 0; index < count; index++) {
    await producers[index % producers.length]!.produce({
      message: payloads.bytes(index),
      asyncProduce: true,
    });
  }
  await Promise.all(producers.map((producer) => producer.flush()));
};

/** Each batch goes to the next station, and there are enough in flight to keep them all at work. */
export const batchByBatch: FleetFeed = (producers, load) => {
  let turn = 0;
  return sendInBatches(
    load,
    (index) => ({ message: load.payloads.bytes(index) }),
    (batch) => producers[turn++ % producers.length]!.produceBatch(batch),
    Math.max(producers.length, BATCHES_IN_FLIGHT),
  );
};

interface FleetSetup extends Omit<Contender, 'open'> {
  stations: number;
  feed: FleetFeed;
}

/** Many disk stations, each with a producer and a pool consumer. They last for all rounds. */
export function fleet(setup: FleetSetup): Contender {
  return {
    ...setup,
    name: `Ringstation ${setup.name}`,
    async open(stage) {
      const { payloads, dir, threads } = stage;
      const broker = await openBroker({ dataDir: dir, threads });
      const producers: Producer[] = [];
      for (const stationName of range(0, setup.stations, (index) => `events-${index}`)) {
        const consumer = await broker.consumer({ stationName, consumerName: 'reader', parallelism: threads });
        await consumer.consume(poolHandler(stage, 'read'));
        producers.push(await broker.producer({ stationName }));
      }
      // A station makes its first segment for its first message.
      await messageByMessage(producers, { payloads, count: setup.stations });
      await broker.idle();

      return {
        prepare: (count) => ({
          async run() {
            await setup.feed(producers, { payloads, count });
            await broker.idle();
          },
          async finish() {
            for (const station of await broker.stations()) await assertAllAcked(station);
            return { rssMb: process.memoryUsage.rss() / 1e6 };
          },
        }),
        close: () => broker.close(),
      };
    },
  };
}
