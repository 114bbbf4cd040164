import type { Scenario } from '../harness/scenario.js';
import { bareWrite } from '../peers/bare-file.js';
import { ringstation, type RoundBuilder } from '../ringstation/contender.js';
import { drainOnPool } from '../ringstation/pool.js';
import { range } from '../workload/batches.js';

const volume = { messages: 100, repeats: 5 };

function oneBatch(compression: boolean): RoundBuilder {
  return (rig) => {
    const batch = range(0, rig.count, (index) => ({ message: rig.payloads.bytes(index) }));
    let startMs = 0;
    return {
      run() {
        startMs = performance.now();
        return rig.producer.produceBatch(batch);
      },
      async finish() {
        if (compression) await rig.station.compact();
        const untilCompressedMs = compression ? performance.now() - startMs : undefined;
        await drainOnPool(rig);
        return { untilCompressedMs };
      },
    };
  };
}

const storedIn = (storageType: 'memory' | 'disk', compression: boolean) =>
  ringstation({
    ...volume,
    name: `${storageType} ${compression ? 'compressed' : 'uncompressed'}`,
    station: { storageType, compression },
    keepsStation: true,
    round: oneBatch(compression),
  });

export const batch: Scenario = {
  name: 'batch',
  summary: 'one batch of 100 large messages: time to confirmation, and until compressed',
  sizesBytes: [53_200],
  columns: ['elapsedMs', 'untilCompressedMs'],
  plan() {
    const onDisk = [storedIn('disk', false), storedIn('disk', true)];
    const bare = { ...bareWrite, ...volume };
    return {
      contenders: [storedIn('memory', false), storedIn('memory', true), ...onDisk, bare],
      figures: onDisk.map((of) => ({ of, over: bare, metric: 'elapsedMs', target: { under: 2 } })),
    };
  },
};
