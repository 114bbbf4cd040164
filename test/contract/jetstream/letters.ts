import assert from 'node:assert/strict';
import { numbers } from '../scene.js';

const idsIn = async (station) => (await station.deadLetters()).map(({ msgId }) => msgId);

export const letters = {
  async "a dead letter has the producer's msgId, also after a delay or a resend, and never one of the engine's"(
    scene,
  ) {
    const station = await scene.station();
    await scene.produce(1, { msgId: '=' });
    await scene.produce(2);
    await scene.produce(3, { msgId: '"Nats-\n', delayMs: 1 });
    for (const round of numbers(2)) {
      if (round > 0) await station.resendDeadLetters();
      await scene.bury();
      assert.deepEqual(await idsIn(station), ['=', undefined, '"Nats-\n']);
    }
  },

  async 'a dead letter has its msgId although the station has no window for ids'(scene) {
    const station = await scene.station({ idempotencyWindowMs: 0 });
    await scene.send([1, 2], () => ({ msgId: 'id' }));
    await scene.bury();
    assert.deepEqual(await idsIn(station), ['id', 'id']);
  },
};
