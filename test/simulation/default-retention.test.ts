import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../helpers/lists.ts';
import { newMachine, runWithBroker } from './machine.ts';
import { DAY_MS, drain, join, MINUTE_MS, send, stationName, stationOf, storedTexts } from './scenes.ts';

/** Runs `before`, leaves the app down for eight days, and resolves to the result of `after`. */
async function acrossEightDays(before, after) {
  const machine = newMachine();
  await runWithBroker(machine, before);
  machine.nowMs += 8 * DAY_MS;
  return runWithBroker(machine, async (life) => (await life.sleep(MINUTE_MS), after(life)));
}

test('1,000 unhandled messages are all handled after eight days down, and then go', async () => {
  const texts = range(1, 1000).map(String);
  await acrossEightDays(
    async (life) => {
      await join(life);
      const producer = await life.broker.producer({ stationName });
      await producer.produceBatch(texts.map((message) => ({ message })));
    },
    async (life) => {
      assert.deepEqual(await drain(life), texts);
      assert.deepEqual(await storedTexts(life), []);
    },
  );
});

test('a settled message goes at its age, and an unsettled one of that age stays', async () => {
  await runWithBroker(newMachine(), async (life) => {
    await send(life, 'settled');
    await drain(life);
    await send(life, 'unsettled');
    await life.sleep(7 * DAY_MS - MINUTE_MS);
    assert.deepEqual(await storedTexts(life), ['settled', 'unsettled']);
    await life.sleep(2 * MINUTE_MS);
    assert.deepEqual(await storedTexts(life), ['unsettled']);
  });
});

test('no message goes while the station has no group', async () => {
  assert.deepEqual(await acrossEightDays((life) => send(life, 'old'), storedTexts), ['old']);
});

test('a warning names the group that holds old messages, and deleting it lets them go', async () => {
  await acrossEightDays(
    async (life) => {
      await join(life, { consumerName: 'forgotten' });
      await send(life, 'old');
      await drain(life);
    },
    async (life) => {
      assert.equal(life.warnings.length, 1);
      assert.match(life.warnings[0], /"events" keeps 1 message .* group "forgotten"/);
      await (await stationOf(life)).deleteGroup('forgotten');
      assert.deepEqual(await storedTexts(life), []);
    },
  );
});

test('a sink holds old messages until it has copied them', async () => {
  await acrossEightDays(
    async (life) => {
      await life.broker.station({ name: 'copies', maxBacklog: 1 });
      await life.broker.produce({ stationName: 'copies', message: 'in the way' });
      await life.broker.attachSink({ stationName, name: 'copy', toStation: 'copies' });
      await send(life, 'old');
      await drain(life);
    },
    async (life) => {
      assert.deepEqual(await storedTexts(life), ['old']);
      assert.ok(life.warnings.some((warning) => /keeps 1 message .* sink "copy"/.test(warning)));
      assert.deepEqual(await drain(life, { stationName: 'copies' }), ['in the way', 'old']);
      await life.broker.idle();
      assert.deepEqual(await storedTexts(life), []);
    },
  );
});

for (const options of [
  { retentionValue: 3600 },
  { retentionValue: 604_800 },
  { retentionType: 'message_age_sec' },
  { retentionType: 'message_age_sec', retentionValue: 604_800 },
]) {
  test(`${JSON.stringify(options)} expires an unhandled message, across a restart`, async () => {
    const setUp = async (life) => {
      await stationOf(life, options);
      await join(life);
      await send(life, 'old');
    };
    assert.deepEqual(await acrossEightDays(setUp, storedTexts), []);
  });
}
