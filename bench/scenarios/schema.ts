import assert from 'node:assert/strict';
import { medians, type Readings } from '../harness/metrics.js';
import type { Scenario } from '../harness/scenario.js';
import { ringstation, type RoundBuilder } from '../ringstation/contender.js';
import { drainOnPool } from '../ringstation/pool.js';
import { enforceOrderSchema } from '../ringstation/steps.js';
import { batchLength, range } from '../workload/batches.js';
import { orderSchema } from '../workload/order-schema.js';

// 300 batches of small messages, which is enough for a steady median.
const BYTES_A_ROUND = 30_000_000;

type Batch = { message: Buffer }[];
type Way = (batch: Batch) => unknown;

/** Nanoseconds a message for each way. The turn decides which goes first, and so finds the caches cold. */
async function timeEach<Name extends string>(ways: Record<Name, Way>, batch: Batch, turn: number) {
  const names = Object.keys(ways) as Name[];
  const timesNs = {} as Record<Name, number>;
  for (const name of range(turn, turn + names.length, (index) => names[index % names.length]!)) {
    const startMs = performance.now();
    await ways[name](batch);
    timesNs[name] = ((performance.now() - startMs) * 1e6) / batch.length;
  }
  return timesNs;
}

async function compileAjv(): Promise<Way> {
  // The engine's own copy, from the folder above, so that the versions cannot differ.
  const { Ajv } = await import('ajv');
  const validate = new Ajv().compile(orderSchema);
  return (batch) => {
    for (const { message } of batch) assert(validate(JSON.parse(message.toString())));
  };
}

/**
 * The difference of two whole rounds would be mostly noise. So each batch goes all three ways within a few
 * milliseconds, under the same conditions, and a round reports the medians over its batches.
 */
const paired: RoundBuilder = async (rig) => {
  const { broker, producer, payloads, count } = rig;
  await enforceOrderSchema(rig);
  const control = await broker.station({ name: 'control' });
  const controlProducer = await broker.producer({ stationName: control.name });
  const ways = {
    checked: (batch: Batch) => producer.produceBatch(batch),
    unchecked: (batch: Batch) => controlProducer.produceBatch(batch),
    ajv: await compileAjv(),
  };

  const samples: Readings[] = [];
  return {
    async run() {
      const length = batchLength(payloads);
      for (let from = 0; from < count; from += length) {
        const batch = range(from, Math.min(count, from + length), (index) => ({
          message: payloads.bytes(index),
        }));
        const { checked, unchecked, ajv } = await timeEach(ways, batch, samples.length);
        samples.push({ addedNs: checked - unchecked, ajvNs: ajv, addedOverAjv: (checked - unchecked) / ajv });
      }
    },
    async finish() {
      assert.equal((await control.stats()).messages, count);
      await controlProducer.destroy();
      await control.destroy();
      await drainOnPool(rig);
      return medians(samples);
    },
  };
};

export const schema: Scenario = {
  name: 'schema',
  summary: 'the time that JSON Schema validation adds to a message, beside JSON.parse and ajv alone',
  sizesBytes: [100],
  columns: ['addedOverAjv', 'addedNs', 'ajvNs'],
  plan({ sizeBytes }) {
    const ours = ringstation({
      name: 'JSON Schema',
      note: 'Each batch is produced and confirmed with the schema and without, and checked by ajv alone, in turns.',
      messages: Math.ceil(BYTES_A_ROUND / sizeBytes),
      round: paired,
    });
    return { contenders: [ours], figures: [{ of: ours, metric: 'addedOverAjv', target: { under: 1.3 } }] };
  },
};
