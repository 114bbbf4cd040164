import type { Broker, Station } from 'ringstation';
import { SHOP_EVENT } from '../schemas.js';

// The load has no end, so every station forgets its oldest messages and dead letters.
const BOUNDED = { retentionType: 'messages', retentionValue: 100_000, dlsRetentionSeconds: 600 } as const;

const STEPS = new URL('./steps.js', import.meta.url);
const CONSUMERS = [
  { stationName: 'visits', consumerName: 'analytics', parallelism: 2 },
  { stationName: 'carts', consumerName: 'reminders', parallelism: 16 },
  { stationName: 'orders', consumerName: 'billing', parallelism: 2, maxMsgDeliveries: 3 },
  { stationName: 'orders', consumerName: 'shipping', parallelism: 32 },
];

/** A web shop's pipeline. Resolves to the station that takes its events. */
export async function declareShop(broker: Broker): Promise<Station> {
  const stationName = 'events';
  await broker.createSchema({ schemaName: 'shop-event', schemaType: 'json', schemaContent: SHOP_EVENT });
  const entrance = await broker.station({ name: stationName, schemaName: 'shop-event', ...BOUNDED });
  await broker.station({ name: 'visits', storageType: 'memory', ...BOUNDED });
  await broker.station({ name: 'carts', ...BOUNDED });
  await broker.station({ name: 'orders', partitionsNumber: 2, ...BOUNDED });
  await broker.attachFunction({
    stationName,
    name: 'classify',
    module: STEPS,
    export: 'classify',
    asJson: true,
  });
  await broker.attachSink({ stationName, name: 'by-type', headerName: 'destination' });

  for (const options of CONSUMERS) {
    const consumer = await broker.consumer({ ...options, retry: { intervalMs: 500 } });
    await consumer.consume({ module: STEPS, export: options.consumerName });
  }
  return entrance;
}
