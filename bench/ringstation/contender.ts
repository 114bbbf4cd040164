import assert from 'node:assert/strict';
import type {
  Broker,
  ConnectOptions,
  Consumer,
  ConsumerOptions,
  Producer,
  Station,
  StationOptions,
} from 'ringstation';
import type { Contender, Round, Stage } from '../harness/contender.js';

export const STATION_NAME = 'events';

/** What a round works with. The consumer's group exists, but receives nothing until the round starts it. */
export interface Rig extends Stage {
  count: number;
  broker: Broker;
  station: Station;
  producer: Producer;
  consumer: Consumer;
}

export type RoundBuilder = (rig: Rig) => Round | Promise<Round>;

export interface Setup extends Omit<Contender, 'open'> {
  round: RoundBuilder;
  /** Overrides the command line, for scenarios that are about the number of threads. */
  threads?: number;
  /** Embedded, unless set. */
  backend?: (stage: Stage) => Promise<ConnectOptions>;
  station?: Omit<StationOptions, 'name'>;
  consumer?: Omit<ConsumerOptions, 'stationName' | 'consumerName'>;
  /**
   * The station is purged after each round instead of destroyed, so that no round pays for the first touch of its
   * memory. Either way, its compression cannot run on into other contenders' rounds.
   */
  keepsStation?: boolean;
}

export async function openBroker(options: ConnectOptions): Promise<Broker> {
  // Loaded here, because the harness and the peers' processes import the scenarios too.
  const { connect } = await import('ringstation');
  return connect(options);
}

export function ringstation(setup: Setup): Contender {
  return {
    ...setup,
    name: `Ringstation ${setup.name}`,
    async open(stage) {
      const threads = setup.threads ?? stage.threads;
      const backend = (await setup.backend?.(stage)) ?? { dataDir: stage.dir };
      const broker = await openBroker({ ...backend, threads });
      return {
        prepare: (count) => prepareRound(setup, broker, { ...stage, threads }, count),
        close: () => broker.close(),
      };
    },
  };
}

async function prepareRound(setup: Setup, broker: Broker, stage: Stage, count: number): Promise<Round> {
  const station = await broker.station({ name: STATION_NAME, ...setup.station });
  const producer = await broker.producer({ stationName: STATION_NAME });
  const consumer = await broker.consumer({
    stationName: STATION_NAME,
    consumerName: 'reader',
    parallelism: stage.threads,
    ...setup.consumer,
  });
  const round = await setup.round({ ...stage, count, broker, station, producer, consumer });

  return {
    run: () => round.run(),
    async finish() {
      const readings = await round.finish?.();
      await assertAllAcked(station);
      await Promise.all([producer.destroy(), consumer.destroy()]);
      await (setup.keepsStation ? station.purge() : station.destroy());
      return readings;
    },
  };
}

export async function assertAllAcked(station: Station): Promise<void> {
  const { dropped, deadLetters, groups } = await station.stats();
  assert.deepEqual(
    { dropped, deadLetters, lags: new Set(groups.map(({ lag }) => lag)) },
    { dropped: 0, deadLetters: 0, lags: new Set([0]) },
  );
}
