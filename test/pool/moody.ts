import { fixture, sharedCounter } from './fixture.js';
import { MOODS } from './fixtures/moody.js';

/** Starts a consumer of fixtures/moody.js. `setMood` decides what its later setups do. */
export async function startMoody(scene, firstMood, options = {}) {
  const mood = sharedCounter();
  const setMood = (name) => Atomics.store(mood, 0, MOODS[name]);
  const consumer = await scene.consumer(options);
  const errors = [];
  consumer.on('error', (error) => errors.push(error));
  setMood(firstMood);
  const inputs = { journal: scene.journal, gate: scene.gate, label: consumer.name, mood };
  await consumer.consume({ module: fixture('moody.js'), inputs });
  return { consumer, errors, setMood };
}
