import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { verify } from 'ringstation';
import { Random } from '../simulation/random.js';

/** About how long an app takes to start. */
const OPENING_MS = 600;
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
  async killWhileOpening(subject, random) {
    await subject.kill();
    subject.start();
    await sleep(random.between(0, OPENING_MS));
    await subject.kill();
  },
};

export const ALL_FAULTS = [...THREAD_FAULTS, ...Object.keys(RESTARTS)];

async function inflict(subject, fault, random) {
  if (!RESTARTS[fault]) return subject.command(fault);
  await RESTARTS[fault](subject, random);
  subject.start();
  await subject.ready();
}

/** However busy the machine is, each fault meets an app that is at work. */
function progressOf(subject) {
  const target = subject.audit.counts.handled + MIN_DELIVERIES_BETWEEN_FAULTS;
  return subject.until(() => subject.audit.counts.handled >= target);
}

function* shuffled(items, random) {
  for (const left = [...items]; left.length > 0;) yield left.splice(random.between(0, left.length - 1), 1)[0];
}

/**
 * Runs the app through rounds of faults, at least one, until `isOver`. Each round ends in a drain, at which the
 * audit accounts for every message. Resolves to how often each fault was inflicted.
 */
export async function runRounds(subject, { faults, seed, maxPauseMs, isOver }) {
  const counts = Object.fromEntries(faults.map((fault) => [fault, 0]));
  const random = new Random(seed);
  let step = 'the start';
  try {
    subject.start();
    await subject.ready();
    for (let round = 0; round === 0 || !isOver(); round++) {
      if (round > 0) await subject.command('resume');
      for (const fault of shuffled(faults, random)) {
        await Promise.all([sleep(random.between(0, maxPauseMs)), progressOf(subject)]);
        step = `${fault} in round ${round}`;
        await inflict(subject, fault, random);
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
