// Compiled as ESM and as CommonJS, and never run.
import { connect, type ErrorCode, type Message, RingstationError } from 'ringstation';
import { serve } from 'ringstation/http';

interface Order {
  id: number;
}

export async function useOrders(): Promise<number[]> {
  const broker = await connect({ dataDir: false });
  const producer = await broker.producer({
    stationName: 'orders',
    serialize: (order: Order) => String(order.id),
  });
  const { sequence } = await producer.produce({ message: { id: 1 } });
  // @ts-expect-error `serialize` gives the messages their type.
  await producer.produce({ message: { id: 'one' } });

  const consumer = await broker.consumer({
    stationName: 'orders',
    consumerName: 'billing',
    deserialize: (data): Order => ({ id: Number(data.toString()) }),
  });
  // @ts-expect-error So does `deserialize`.
  await consumer.consume((message) => message.getDataDeserialized().total);
  const messages: Message<Order>[] = await consumer.fetch();

  await (await serve(broker, { port: 0 })).close();

  // @ts-expect-error An option takes only its own values.
  await broker.station({ name: 'orders', storageType: 'tape' });
  return [sequence, ...messages.map((message) => message.getDataDeserialized().id)];
}

export const codeOf = (error: unknown): ErrorCode | undefined =>
  error instanceof RingstationError ? error.code : undefined;
