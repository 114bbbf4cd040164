import type { Contender } from '../harness/contender.js';
import { Program } from '../harness/program.js';
import type { Scenario, Variant } from '../harness/scenario.js';
import type { Contents, Life, Reopening } from '../programs/crashing.js';

const SMALL_MB = 200;
const LARGE_MB = 2000;
// Opening reads the whole of the last segment, and a crash finds that half full on average.
const TAIL_BYTES = 16 * 2 ** 20;
const MOST_READ_BACK = 1000;

async function liveAndCrash<Answer>(contents: Contents, life: Life): Promise<Answer> {
  const program = Program.start('crashing', contents);
  const answer = await program.ask<Answer>(life);
  await program.kill();
  return answer;
}

function reopening({ sizeBytes, scale }: Variant, unscaledMb: number, hasIds: boolean): Contender {
  const totalMb = Math.round(unscaledMb * scale);
  const tailCount = Math.ceil((TAIL_BYTES * Math.min(scale, 1)) / sizeBytes);
  const sealedCount = Math.ceil((totalMb * 1e6) / sizeBytes) - tailCount;
  return {
    name: `Ringstation ${totalMb} MB${hasIds ? ' with msgIds' : ''}`,
    note: hasIds
      ? 'Every message has a msgId that is still in the idempotency window.'
      : 'From connect to a confirmed message, in a new process, with a warm page cache. Uncompressed; the last segment is half full.',
    messages: Math.min(tailCount, MOST_READ_BACK),
    async open({ tally, dir }) {
      const contents = { dataDir: dir, sizeBytes, sealedCount, tailCount, hasIds };
      await liveAndCrash(contents, { type: 'fill' });
      let reopenings = 0;
      let last: Reopening;
      return {
        prepare: (readCount) => ({
          async run() {
            last = await liveAndCrash(contents, {
              type: 'reopen',
              earlierReopenings: reopenings++,
              readCount,
            });
          },
          finish() {
            tally.merge(last.totals);
            return { elapsedMs: last.elapsedMs };
          },
        }),
      };
    },
  };
}

export const open: Scenario = {
  name: 'open',
  summary: 'opening a station after kill -9, and one ten times as large',
  sizesBytes: [1024],
  columns: ['elapsedMs'],
  plan(variant) {
    const pairs = [false, true].map((hasIds) => ({
      over: reopening(variant, SMALL_MB, hasIds),
      of: reopening(variant, LARGE_MB, hasIds),
      target: hasIds ? undefined : { atMost: 2 },
    }));
    return {
      contenders: pairs.flatMap(({ over, of }) => [over, of]),
      figures: pairs.map((pair) => ({ ...pair, metric: 'elapsedMs' })),
    };
  },
};
