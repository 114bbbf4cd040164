import assert from 'node:assert/strict';
import { test } from 'node:test';
import { textOf } from '../helpers/lists.ts';
import { newMachine, runWithBroker } from './machine.ts';
import { DAY_MS, drain, join, MINUTE_MS, send, stationOf, storedTexts, YEAR_MS } from './scenes.ts';

const HOUR_MS = 60 * MINUTE_MS;
const ONE_HOUR = { retentionType: 'message_age_sec', retentionValue: 3600, dlsRetentionSeconds: 3600 };

const setClock = ({ clock }, errorMs) => clock.set(errorMs, 'by a test');

/** Runs the acts in one process, or each in its own. A number among them is the clock's error from then on. */
async function play(restarts, acts) {
  const machine = newMachine();
  const perform = (life, act) => (typeof act === 'number' ? setClock(machine, act) : act(life));
  if (!restarts)
    return runWithBroker(machine, async (life) => {
      for (const act of acts) await perform(life, act);
    });
  for (const act of acts)
    await (typeof act === 'number' ? setClock(machine, act) : runWithBroker(machine, act));
}

function testBothWays(name, ...acts) {
  test(`${name}, in one process`, () => play(false, acts));
  test(`${name}, with restarts`, () => play(true, acts));
}

const sending =
  (message, options = {}) =>
  (life) =>
    send(life, message, options);
const waiting = (delayMs) => (life) => life.sleep(delayMs);
const expecting =
  (...texts) =>
  async (life) =>
    assert.deepEqual(await storedTexts(life), texts);
const withOneHour = (life) => stationOf(life, ONE_HOUR);

const burying = (text) => async (life) => {
  await send(life, text);
  const consumer = await join(life);
  await consumer.consume((message) => message.deadLetter('bad'));
  await consumer.idle();
  await consumer.stop();
};
const expectingLetters =
  (...texts) =>
  async (life) => {
    const letters = await (await stationOf(life)).deadLetters();
    assert.deepEqual(
      letters.map(({ data }) => data.toString()),
      texts,
    );
  };
const expectingDuplicate = (msgId, duplicate) => async (life) =>
  assert.equal((await send(life, 'again', { msgId })).duplicate, duplicate);

async function expectRightTime(life) {
  const { sequence } = await send(life, 'timed');
  const [message] = await (await stationOf(life)).read({ from: sequence });
  assert.ok(Math.abs(message.getTimeSent() - Date.now()) < 1000, message.getTimeSent().toISOString());
}

for (const [wrong, errorMs] of [
  ['a year ahead', YEAR_MS],
  ['a year behind', -YEAR_MS],
]) {
  const after = `after a write with the clock ${wrong}`;
  // A clock that is ahead cannot be told from time that has passed, so it expires what came before.
  const earlier = errorMs > 0 ? [] : ['before'];

  testBothWays(
    `${after}, messages get the right time`,
    sending('before'),
    errorMs,
    sending('wrong'),
    0,
    expectRightTime,
  );

  testBothWays(
    `${after}, messages expire at their age and no sooner`,
    withOneHour,
    sending('before'),
    errorMs,
    sending('wrong'),
    expecting(...earlier, 'wrong'),
    0,
    sending('after'),
    waiting(50 * MINUTE_MS),
    sending('late'),
    expecting(...earlier, 'wrong', 'after', 'late'),
    waiting(20 * MINUTE_MS),
    expecting('late'),
  );

  testBothWays(
    `${after}, dead letters expire at their age and no sooner`,
    withOneHour,
    burying('before'),
    errorMs,
    burying('wrong'),
    expectingLetters(...earlier, 'wrong'),
    0,
    burying('after'),
    waiting(50 * MINUTE_MS),
    burying('late'),
    expectingLetters(...earlier, 'wrong', 'after', 'late'),
    waiting(20 * MINUTE_MS),
    expectingLetters('late'),
  );

  testBothWays(
    `${after}, ids stay for their window and no longer`,
    sending('before'),
    errorMs,
    sending('wrong', { msgId: 'wrong' }),
    0,
    sending('after', { msgId: 'after' }),
    waiting(MINUTE_MS),
    expectingDuplicate('wrong', true),
    expectingDuplicate('after', true),
    waiting(2 * MINUTE_MS),
    expectingDuplicate('wrong', false),
    expectingDuplicate('after', false),
  );

  testBothWays(
    `${after}, a new delay lasts as long as was asked`,
    errorMs,
    sending('wrong', { delayMs: 1000 }),
    waiting(2000),
    0,
    sending('after', { delayMs: 10 * MINUTE_MS }),
    waiting(9 * MINUTE_MS),
    expecting('wrong'),
    waiting(2 * MINUTE_MS),
    expecting('wrong', 'after'),
  );

  testBothWays(
    `${after}, a seek by time finds the messages since then`,
    sending('before'),
    errorMs,
    sending('wrong'),
    0,
    sending('after'),
    waiting(HOUR_MS),
    sending('late'),
    async (life) => {
      await (await join(life)).seek({ time: Date.now() - MINUTE_MS });
      assert.deepEqual(await drain(life), ['late']);
    },
  );
}

testBothWays(
  'a delay that began with the clock a year ahead ends in its time',
  YEAR_MS,
  sending('wrong', { delayMs: 10 * MINUTE_MS }),
  0,
  waiting(9 * MINUTE_MS),
  expecting(),
  waiting(2 * MINUTE_MS),
  expecting('wrong'),
);

testBothWays(
  'a delay goes on through a stretch with the clock a year behind',
  sending('before', { delayMs: 10 * MINUTE_MS }),
  -YEAR_MS,
  waiting(MINUTE_MS),
  0,
  waiting(8 * MINUTE_MS),
  expecting(),
  waiting(2 * MINUTE_MS),
  expecting('before'),
);

testBothWays(
  'a clock that is far behind, and then only a little, deletes nothing',
  withOneHour,
  sending('before'),
  -YEAR_MS,
  sending('wrong'),
  -DAY_MS,
  expecting('before', 'wrong'),
  0,
  expecting('before', 'wrong'),
);

testBothWays(
  'a clock that is behind for a second time deletes nothing',
  withOneHour,
  sending('before'),
  -YEAR_MS,
  sending('wrong'),
  0,
  sending('after'),
  -200 * DAY_MS,
  sending('wrong again'),
  expecting('before', 'wrong', 'after', 'wrong again'),
);

testBothWays(
  'a clock that was once ahead, and is now a little behind, forgets no id',
  YEAR_MS,
  sending('wrong'),
  0,
  sending('after', { msgId: 'after' }),
  -MINUTE_MS,
  expectingDuplicate('after', true),
);

test('a retry that was set with the clock a year ahead comes within its wait, after a restart', async () => {
  const machine = newMachine();
  const retry = { intervalMs: 10 * MINUTE_MS };
  setClock(machine, YEAR_MS);
  await runWithBroker(machine, async (life) => {
    await send(life, 'failed once');
    await (await join(life, { retry })).consume(() => Promise.reject(new Error('not now')));
    await life.sleep(1000);
  });
  setClock(machine, 0);
  const texts = [];
  const consumeFor = (delayMs) => async (life) => {
    await (await join(life, { retry })).consume((message) => void texts.push(textOf(message)));
    await life.sleep(delayMs);
  };
  await runWithBroker(machine, consumeFor(9 * MINUTE_MS));
  assert.deepEqual(texts, []);
  await runWithBroker(machine, consumeFor(2 * MINUTE_MS));
  assert.deepEqual(texts, ['failed once']);
});
