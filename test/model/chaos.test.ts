// MODEL_SEED and MODEL_RUNS search further than the fixed seed does.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { runScript } from '../client/consume/fixtures/scripted.js';
import { PLACES, range, Scene, STORAGE_TYPES } from '../client/consume/scene.js';
import { until } from '../helpers/until.js';

const PER_ROUND = 60;
const STEPS = [[], [], ['pause'], [], ['nack'], [], [], ['throw', 'reject'], [], ['forward'], [], [], []];

const DISTURBANCES = {
  pause: async ({ consumer }) => (await consumer.pause(), consumer.resume()),
  stop: async ({ consumer, run }) => (await consumer.stop(), run()),
  compact: (_, scene) => scene.station.compact(),
  none: () => sleep(5),
};

const plans = fc.record({
  storageType: fc.constantFrom(...STORAGE_TYPES),
  partitionsNumber: fc.constantFrom(1, 3),
  ordered: fc.constantFrom(false, 'key', 'partition'),
  maxPending: fc.constantFrom(2, 1000),
  members: fc.array(
    fc.record({
      place: fc.constantFrom(...PLACES),
      parallelism: fc.constantFrom(1, 2, 7),
      isBatch: fc.constantFrom(false, false, false, true),
    }),
    { minLength: 1, maxLength: 3 },
  ),
  rounds: fc.array(fc.tuple(fc.constantFrom(...Object.keys(DISTURBANCES)), fc.nat(5)), {
    minLength: 4,
    maxLength: 8,
  }),
});

async function carryOut(scene, { ordered, maxPending, members, rounds }) {
  const running = [];
  for (const { place, parallelism, isBatch } of members) {
    const options = { ordered, maxPending, parallelism, maxMsgDeliveries: Infinity, batchMaxTimeToWaitMs: 2 };
    const consumer = await scene.consumer(options);
    const run = () => runScript(consumer, place, { journal: scene.journal }, isBatch);
    await run();
    running.push({ consumer, run });
  }
  for (const [round, [disturbance, pick]] of rounds.entries()) {
    const ids = range(round * PER_ROUND + 1, (round + 1) * PER_ROUND);
    await scene.send(ids.map((id) => ({ id, key: `k${id % 5}`, steps: STEPS[id % STEPS.length] })));
    await DISTURBANCES[disturbance](running[pick % running.length], scene);
  }
  await until(async () => (await scene.group()).lag === 0);
}

/** A throw in a batch also fails its neighbours, so exact counts and order hold only without batches. */
function check(scene, { ordered, members, rounds }) {
  const starts = scene.events('start');
  const hasBatches = members.some(({ isBatch }) => isBatch);
  for (const id of range(1, rounds.length * PER_ROUND)) {
    const counts = starts.filter((start) => start.id === id).map(({ delivery }) => delivery);
    const failures = STEPS[id % STEPS.length].filter((step) => step !== 'pause' && step !== 'forward').length;
    if (!hasBatches) assert.deepEqual(counts, range(1, failures + 1), `message ${id}`);
    else assert.ok(counts.at(-1) > failures && new Set(counts).size === counts.length, `message ${id}`);
  }
  if (!ordered || hasBatches) return;
  const lastIds = new Map();
  for (const start of starts) {
    assert.ok(start.id >= (lastIds.get(start[ordered]) ?? 0), `message ${start.id} is out of turn`);
    lastIds.set(start[ordered], start.id);
  }
}

const { MODEL_SEED = 1, MODEL_RUNS = 6 } = process.env;

test('a mixed group that is paused, stopped and compacted under load loses and doubles nothing', async (t) => {
  const property = fc.asyncProperty(plans, async (plan) => {
    const { storageType, partitionsNumber } = plan;
    const scene = await Scene.open(t, { storageType, partitionsNumber });
    await carryOut(scene, plan).finally(() => scene.broker.close());
    check(scene, plan);
  });
  await fc.assert(property, { seed: Number(MODEL_SEED), numRuns: Number(MODEL_RUNS), endOnFailure: true });
});
