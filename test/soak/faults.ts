import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { verify } from 'ringstation';

const MIN_DELIVERIES_BETWEEN_FAULTS = 500;

/** What a process lives through. Each is a command of the app. */
export const THREAD_FAULTS = [
  'exitInHandler',
  'exitInFunction',
  'throwFromTimer',
  'blockPoolThread',
  'terminateProducer',
  'replaceConsumers',
  'fallBehind',
];

const RESTARTS = {
  kill: (subject) => subject.kill(),
  close: (subject) => subject.close(),
  async killWhileOpening(subject, fraction) {
    await subject.kill();
    subject.start();
    await sleep(fraction * 600);
    await subject.kill();
  },
};

export const ALL_FAULTS = [...THREAD_FAULTS, ...Object.keys(RESTARTS)];

async function inflict(subject, fault, fraction) {
  if (!RESTARTS[fault]) return subject.command(fault);
  await RESTARTS[fault](subject, fraction);
  subject.start();
  await subject.ready();
}

/** However busy the machine is, each fault meets an app that is at work. */
function progressOf(subject) {
  const target = subject.audit.counts.handled + MIN_DELIVERIES_BETWEEN_FAULTS;
  return subject.until(() => subject.audit.counts.handled >= target);
}

/** Every fault once, in an order and after pauses that the seed fixes. */
function roundOf(faults, seed) {
  const length = faults.length;
  const [[order, fractions]] = fc.sample(
    fc.noBias(
      fc.tuple(
        fc.shuffledSubarray(faults, { minLength: length }),
        fc.array(fc.nat(1000), { minLength: length, maxLength: length }),
      ),
    ),
    { seed, numRuns: 1 },
  );
  return order.map((fault, index) => ({ fault: String(fault), fraction: fractions[index] / 1000 }));
}

/**
 * Runs the app through rounds of faults, at least one, until `isOver`. Each round ends in a drain, at which the
 * audit accounts for every message. Resolves to how often each fault was inflicted.
 */
export async function runRounds(subject, { faults, seed, maxPauseMs, isOver }) {
  const counts = Object.fromEntries(faults.map((fault) => [fault, 0]));
  let step = 'the start';
  try {
    subject.start();
    await subject.ready();
    for (let round = 0; round === 0 || !isOver(); round++) {
      if (round > 0) await subject.command('resume');
      for (const { fault, fraction } of roundOf(faults, seed + round)) {
        await Promise.all([sleep(fraction * maxPauseMs), progressOf(subject)]);
        step = `${fault} in round ${round}`;
        await inflict(subject, fault, fraction);
        counts[fault]++;
      }
      step = `the drain of round ${round}`;
      await subject.command('drain');
    }
    step = 'the last close';
    await subject.close();
    assert.deepEqual((await verify(subject.dataDir)).damage, []);
    return counts;
  } catch (cause) {
    throw new Error(`With seed ${seed}, by ${step}: ${cause.message}`, { cause });
  } finally {
    await subject.dispose();
  }
}
