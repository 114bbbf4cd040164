import type { Broker, Station } from 'ringstation';
import { type Counter, newCounter } from './count.js';
import type { Routes } from './routes.js';

export interface Pipeline {
  entrance: Station;
  destinations: { station: Station; counter: Counter }[];
}

// A full station holds up the step before it and what is acked is deleted, so a file of any size fits.
const BOUNDED = { maxBacklog: 200_000, retentionType: 'ack_based', compression: false } as const;

/** Every step is synced to disk, and takes each message exactly once. */
export async function declarePipeline(
  broker: Broker,
  schemaContent: object,
  routes: Routes,
  parallelism: number,
): Promise<Pipeline> {
  const stationName = 'lines';
  await broker.createSchema({ schemaName: 'record', schemaType: 'json', schemaContent });
  const entrance = await broker.station({ name: stationName, schemaName: 'record', ...BOUNDED });
  await broker.attachFunction({
    stationName,
    name: 'label',
    module: new URL('./label.js', import.meta.url),
    asJson: true,
    inputs: routes,
  });
  await broker.attachSink({ stationName, name: 'exchange', headerName: 'destination' });

  const destinations = [];
  for (const name of [...routes.byValue.values(), routes.fallback]) {
    const station = await broker.station({ name, ...BOUNDED });
    const counter = newCounter();
    const consumer = await broker.consumer({ stationName: name, consumerName: 'count', parallelism });
    await consumer.consume({ module: new URL('./count.js', import.meta.url), inputs: counter });
    destinations.push({ station, counter });
  }
  return { entrance, destinations };
}
