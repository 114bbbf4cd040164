import type { Contender } from './contender.js';
import type { Readings } from './metrics.js';

const FEWEST_MESSAGES = 100;
const MOST_GROWTH = 20;
/** Code that runs once a batch takes some seconds to be compiled. */
const FULL_LENGTH_ROUNDS = 6;
const MOST_FIXED_WARM_UP_MESSAGES = 200_000;

/** Runs rounds that do not count, and resolves to the number of messages for those that do. */
export async function warmUp(
  { messages, warmUpMessages }: Contender,
  roundMs: number,
  runRound: (count: number) => Promise<Readings>,
): Promise<number> {
  if (messages !== undefined) {
    await runRound(warmUpMessages ?? Math.min(messages, MOST_FIXED_WARM_UP_MESSAGES));
    return messages;
  }

  // The first round pays for starting threads and loading code, so its time says nothing about the rate.
  let count = FEWEST_MESSAGES;
  await runRound(count);
  for (let fullLengthRounds = 0; fullLengthRounds < FULL_LENGTH_ROUNDS;) {
    const { elapsedMs = roundMs } = await runRound(count);
    const growth = roundMs / elapsedMs;
    count = inWholeBatches(count * Math.min(growth, MOST_GROWTH));
    if (growth < 2) fullLengthRounds++;
  }
  return count;
}

// A multiple of ten, so that no consumer with the default batch size waits for the rest of its last batch.
function inWholeBatches(count: number): number {
  return Math.max(FEWEST_MESSAGES, Number(count.toPrecision(2)));
}
