import assert from 'node:assert/strict';
import type { StepStats } from 'ringstation';
import { orderSchema } from '../workload/order-schema.js';
import type { Rig, RoundBuilder } from './contender.js';
import { inBatches, type Feed } from './feeds.js';
import { poolHandler, type HandlerName } from './pool.js';

/** Fails unless there is one function or sink, and it has passed on all `count` messages. */
export function assertAllPassed(steps: StepStats[], count: number): void {
  assert.deepEqual(
    steps.map(({ processed, skipped, failed, lag }) => ({ processed, skipped, failed, lag })),
    [{ processed: count, skipped: 0, failed: 0, lag: 0 }],
  );
}

export async function enforceOrderSchema({ broker, station, producer }: Rig): Promise<void> {
  await broker.createSchema({ schemaName: 'order', schemaType: 'json', schemaContent: orderSchema });
  await station.update({ schemaName: 'order', sendSchemaFailedMsgToDls: false });
  await assert.rejects(producer.produce({ message: Buffer.from('{}') }), /note/);
}

const BYTES_A_ROUND = 50_000_000;

/** A step starts anew in each round. Rounds sized by time would shrink until they measured only that start. */
export const messagesThroughStep = (sizeBytes: number): number => Math.ceil(BYTES_A_ROUND / sizeBytes);

interface FunctionRound {
  /** In `workload/`. */
  file?: string;
  exportName?: string;
  feed?: Feed;
  handler?: HandlerName;
}

/** Times producing, the function and a pool handler that reads its output, up to the last ack. */
export function throughFunction({
  file = 'functions.js',
  exportName,
  feed = inBatches(),
  handler = 'readMarked',
}: FunctionRound): RoundBuilder {
  return async (rig) => {
    const { broker, station, consumer, count } = rig;
    const module = new URL(`../workload/${file}`, import.meta.url);
    await broker.attachFunction({ stationName: station.name, name: 'step', module, export: exportName });
    await consumer.consume(poolHandler(rig, handler));
    return {
      async run() {
        await feed(rig);
        await broker.idle();
      },
      finish: async () => assertAllPassed((await station.stats()).functions, count),
    };
  };
}
