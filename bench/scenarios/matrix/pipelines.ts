import type { Consumer } from 'ringstation';
import type { Contender } from '../../harness/contender.js';
import { STATION_NAME, type Rig, type RoundBuilder } from '../../ringstation/contender.js';
import { oneAtATime, withAsyncProduce, type Feed } from '../../ringstation/feeds.js';
import { poolHandler } from '../../ringstation/pool.js';
import { endToEnd } from '../../ringstation/rounds.js';
import { enforceOrderSchema, throughFunction } from '../../ringstation/steps.js';
import { cell } from './cell.js';

/** The messages are produced to another station, and `link` brings them to the rig's own. */
function relayed(
  link: (rig: Rig, stationName: string) => Promise<Consumer | void>,
  feed: Feed = withAsyncProduce,
): RoundBuilder {
  return async (rig) => {
    const source = await rig.broker.station({ name: 'source' });
    const relay = await link(rig, source.name);
    const producer = await rig.broker.producer({ stationName: source.name });
    const round = await endToEnd(async () => {
      await feed({ ...rig, producer });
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

const byHeader = relayed(
  ({ broker }, stationName) => broker.attachSink({ stationName, name: 'route', headerName: 'to' }),
  oneAtATime((message) => ({ message, headers: { to: STATION_NAME }, asyncProduce: true })),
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

const validated: RoundBuilder = async (rig) => {
  await enforceOrderSchema(rig);
  return endToEnd(withAsyncProduce)(rig);
};

export function pipelineCells(): Contender[] {
  const messages = 250_000;
  return [
    cell('a JSON Schema', { messages, round: validated }),
    cell('a function that changes nothing', {
      messages,
      round: throughFunction({ exportName: 'passOn', feed: withAsyncProduce, handler: 'read' }),
    }),
    cell('a sink', { messages, round: bySink }),
    cell('a sink that routes by header', { messages: 100_000, round: byHeader }),
    cell('context.produce', { messages: 100_000, round: byHandler }),
  ];
}
