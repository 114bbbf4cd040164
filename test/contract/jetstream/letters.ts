import assert from 'node:assert/strict';
import { numbers } from '../scene.js';

const LARGEST_BYTES = 1024 * 1024 - 8192;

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

  async 'a dead letter has what was thrown, cut to the room that its message leaves'(scene) {
    const station = await scene.station({ maxMessageBytes: LARGEST_BYTES, dlsStation: scene.other });
    const msgId = '\0'.repeat(256);
    await scene.produce(1);
    await scene.produce('2'.padEnd(LARGEST_BYTES), { msgId, headers: { pad: 'x'.repeat(1900) } });
    const causes = numbers(7).map(() => new Error('é'.repeat(2000)));
    await scene.drain({ maxMsgDeliveries: 1 }, () => {
      throw Object.assign(new AggregateError(causes, 'no good'), { code: 'E_TEST' });
    });
    const [small, large] = (await station.deadLetters()).toSorted((a, b) => a.sequence - b.sequence);
    for (const { error } of [small, large])
      assert.deepEqual([error.name, error.message, error.code], ['AggregateError', 'no good', 'E_TEST']);
    assert.equal(small.error.errors[6].message, causes[6].message);
    assert.deepEqual([large.msgId, large.data.length], [msgId, LARGEST_BYTES]);
  },

  async 'a message that fails its schema makes one dead letter of three tries, and leaves its id free'(
    scene,
  ) {
    const station = await scene.station({ dlsStation: scene.other });
    await scene.enforce('json', { type: 'number' });
    for (const _ of numbers(3))
      await assert.rejects(scene.produce([1], { msgId: 'id' }), { code: 'SCHEMA_VIOLATION' });
    await scene.holds([[1]], scene.other);
    assert.deepEqual(await idsIn(station), ['id']);
    assert.equal((await scene.produce(1, { msgId: 'id' })).duplicate, false);
  },

  async 'a dead letter has its msgId although the station has no window for ids'(scene) {
    const station = await scene.station({ idempotencyWindowMs: 0 });
    await scene.send([1, 2], () => ({ msgId: 'id' }));
    await scene.bury();
    assert.deepEqual(await idsIn(station), ['id', 'id']);
  },
};
