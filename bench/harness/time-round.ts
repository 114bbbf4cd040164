import assert from 'node:assert/strict';
import { Bench } from 'tinybench';
import type { Contender, Round, Session, Stage } from './contender.js';
import { medians, peakRssMb, type Readings } from './metrics.js';

/** Times one round, and fails it unless the handlers read exactly what was sent. */
export async function timeRound(
  session: Session,
  { payloads, tally }: Stage,
  count: number,
  { repeats = 1, copies = 1, isUntimed }: Contender,
): Promise<Readings> {
  const ownReadings: Readings[] = [];
  let round: Round;

  const bench = new Bench({ iterations: repeats, time: 0, warmup: false, throws: true });
  bench.add('round', () => round.run(), {
    async: true,
    async beforeEach() {
      tally.reset();
      round = await session.prepare(count);
    },
    async afterEach() {
      ownReadings.push((await round.finish?.()) ?? {});
      assert.deepEqual(tally.totals(), payloads.totalsOfFirst(count, copies));
    },
  });

  const [task] = await bench.run();
  assert(task?.result.state === 'completed');
  const elapsedMs = task.result.latency.p50;
  return {
    ...(!isUntimed && { elapsedMs, rate: ((count * copies) / elapsedMs) * 1000 }),
    peakRssMb: peakRssMb(),
    ...medians(ownReadings),
  };
}
