import { Random } from '../simulation/random.ts';

const { FUZZ_CASES, FUZZ_SEED = 1 } = process.env;

/** Runs `check` once for each seed, and counts the outcomes that it names. `note` records what a failure should say. */
export async function fuzz(t, usualCases, check) {
  const outcomes = {};
  const first = Number(FUZZ_SEED);
  for (let seed = first; seed < first + Number(FUZZ_CASES ?? usualCases); seed++) {
    const notes = [];
    try {
      const outcome = await check(new Random(seed), (text) => notes.push(text));
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    } catch (cause) {
      const replay = `FUZZ_SEED=${seed} FUZZ_CASES=1 npm test -- fuzz`;
      throw new Error(`Seed ${seed} (${notes.join('; ')}): ${cause.message}\nReplay: ${replay}`, { cause });
    }
  }
  t.diagnostic(JSON.stringify(outcomes));
}

/** For the rest of the test, a Buffer above `limitBytes` fails it, even if the code under test catches errors. */
export function limitAllocations(t, limitBytes) {
  let largestBytes = 0;
  for (const name of ['alloc', 'allocUnsafe', 'allocUnsafeSlow']) {
    const allocate = Buffer[name];
    Buffer[name] = (sizeBytes, ...rest) => (
      (largestBytes = Math.max(largestBytes, sizeBytes)),
      allocate(sizeBytes, ...rest)
    );
    t.after(() => (Buffer[name] = allocate));
  }
  return () => {
    if (largestBytes > limitBytes) throw new Error(`${largestBytes} bytes were allocated at once`);
  };
}
