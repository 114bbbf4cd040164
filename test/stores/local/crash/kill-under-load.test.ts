import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { entriesIn, entryOf } from '../../../log/stored.js';
import { openBroker, tempDir } from '../../../helpers/broker.js';
import { startProgram } from '../../../helpers/program.js';
import { until } from '../../../helpers/until.js';
import { isPoison, parse, textOf } from './fixtures/workload.js';
import { killProgram } from './holder.js';

/** Each round is killed once it has reported this many lines, or a finished compaction. */
const KILL_POINTS = [3000, 1, 'compacted', 500, 40, 1500];
const EXPECTED_WARNINGS = /unfinished write|"recent": .* expired while it had no group/;

const linesOf = (path) => readFileSync(path, 'utf8').split('\n').slice(0, -1);

/** Resolves to everything that the killed programs reported. */
async function killRepeatedly(t, dataDir, durability) {
  const reportDir = tempDir(t);
  const reports = [];
  for (const [round, due] of KILL_POINTS.entries()) {
    const path = join(reportDir, String(round));
    writeFileSync(path, '');
    const args = [dataDir, durability, String(round), path];
    const program = startProgram(t, new URL('./fixtures/under-load.js', import.meta.url), args);
    const isDue = (lines) => (due === 'compacted' ? lines.includes('["compacted"]') : lines.length >= due);
    await until(() => program.stderr || isDue(linesOf(path)));
    const { signal, stderr } = await killProgram(program);
    assert.deepEqual({ signal, stderr }, { signal: 'SIGKILL', stderr: '' });
    reports.push(...linesOf(path).map((line) => JSON.parse(line)));
  }
  return reports;
}

/** Lets a group settle what is left, and resolves to what it was given. */
async function finishGroup(broker, stationName, consumerName) {
  const entries = [];
  const consumer = await broker.consumer({ stationName, consumerName });
  await consumer.consume((message) => {
    entries.push(entryOf(message));
    if (stationName === 'orders' && isPoison(message.getData().toString())) message.deadLetter('poison');
  });
  await Promise.race([consumer.idle(), consumer.done]);
  return entries;
}

const textsOf = (entries) => entries.map(([, text]) => text);
const sorted = (texts) => texts.toSorted((a, b) => (a < b ? -1 : 1));

function absentFrom(present, wanted) {
  const set = new Set(present);
  return wanted.filter((text) => !set.has(text));
}

function assertOneTextPerSequence(entries) {
  const texts = new Map();
  for (const [sequence, text] of entries) {
    if (sequence === 0) continue;
    assert.equal(text, texts.get(sequence) ?? text, `sequence ${sequence} was reused`);
    texts.set(sequence, text);
  }
}

for (const durability of ['fsync', 'write']) {
  test(`guarantee 4: after repeated kill -9 under load, with durability '${durability}'`, async (t) => {
    const dataDir = tempDir(t);
    const reports = await killRepeatedly(t, dataDir, durability);
    const reported = (kind, name) =>
      reports.filter((report) => report[0] === kind && report[1] === name).map((report) => report.slice(2));

    const { broker } = await openBroker(t, { dataDir, defaults: { station: { durability } } });
    const station = await broker.station({ name: 'orders' });
    await until(async () => (await station.stats()).delayed === 0);
    await broker.idle();
    const delivered = {
      orders: [...reported('delivered', 'orders'), ...(await finishGroup(broker, 'orders', 'billing'))],
      queue: [...reported('delivered', 'queue'), ...(await finishGroup(broker, 'queue', 'worker'))],
      recent: await entriesIn(broker, 'recent'),
    };
    await broker.idle();
    const stored = await entriesIn(broker, 'orders');
    const poison = textsOf(stored).filter(isPoison);

    await t.test('every confirmed message is there once, delayed ones included', () => {
      assert.deepEqual(absentFrom(textsOf(stored), textsOf(reported('confirmed', 'orders'))), []);
      assert.equal(new Set(textsOf(stored)).size, stored.length);
    });

    await t.test("each producer's messages are whole, in order and without a hole", () => {
      const counts = new Map();
      for (const text of textsOf(stored)) {
        const { round, stream, number } = parse(text);
        const count = counts.get(`${round}/${stream}`) ?? 0;
        assert.equal(text, textOf(round, stream, stream === 'delayed' ? number : count));
        counts.set(`${round}/${stream}`, count + 1);
      }
    });

    await t.test('no sequence is reused, even where retention has deleted its message', () => {
      assertOneTextPerSequence([...stored, ...reported('confirmed', 'orders'), ...delivered.orders]);
      for (const name of ['queue', 'recent']) {
        assertOneTextPerSequence([...reported('confirmed', name), ...delivered[name]]);
      }
    });

    await t.test('a group skips nothing, and saw nothing that a crash took back', () => {
      assert.deepEqual(absentFrom(textsOf(delivered.orders), textsOf(stored)), []);
      assert.deepEqual(absentFrom(textsOf(stored), textsOf(delivered.orders)), []);
      assert.deepEqual(absentFrom(textsOf(delivered.queue), textsOf(reported('confirmed', 'queue'))), []);
    });

    await t.test('retention keeps exactly what it should', async () => {
      assert.equal(delivered.recent.length, 50);
      assert.deepEqual(await entriesIn(broker, 'queue'), []);
    });

    await t.test('each failed message is one dead letter, copied once to the dlsStation', async () => {
      const letters = (await station.deadLetters({ limit: Infinity })).map(({ data }) => data.toString());
      assert.deepEqual(sorted(letters), sorted(poison));
      assert.deepEqual(textsOf(await entriesIn(broker, 'failed')), letters);
    });

    await t.test('every msgId is remembered with its sequence', async () => {
      const unique = stored.filter(([, text]) => parse(text).stream === 'unique');
      const producer = await broker.producer({ stationName: 'orders' });
      assert.deepEqual(
        await producer.produceBatch(unique.map(([, message]) => ({ message, msgId: message }))),
        unique.map(([sequence]) => ({ partition: 1, sequence, duplicate: true })),
      );
    });

    await t.test('nothing is reported but dead letters, torn tails and the expiry of unread messages', () => {
      const warnings = reports.filter(
        ([kind, event, message]) =>
          kind === 'warning' && event !== 'deadLetter' && !EXPECTED_WARNINGS.test(message),
      );
      assert.deepEqual(warnings, []);
    });
  });
}
