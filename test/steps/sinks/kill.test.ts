import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openBroker } from '../../helpers/broker.js';
import { startProgram } from '../../helpers/program.js';
import { DESTINATIONS, destinationsOf, fateOf, SOURCE_PARTITIONS, streamOf } from './fixtures/workload.js';
import { fixture, pagesOf } from './stations.js';

const INPUTS = 90_000;
const KILLS = 6;
/** Well under a round's inputs, so that both hops move in every round. */
const MAX_BACKLOG = 4000;

async function declarePipeline(t) {
  const { broker, dataDir } = await openBroker(t);
  for (const [name, partitionsNumber] of Object.entries(DESTINATIONS))
    await broker.station({ name, partitionsNumber });
  await broker.station({ name: 'source', partitionsNumber: SOURCE_PARTITIONS, maxBacklog: MAX_BACKLOG });
  const step = { stationName: 'source', module: fixture('workload') };
  await broker.attachFunction({ ...step, name: 'wrap', export: 'wrap' });
  await broker.attachFunction({ ...step, name: 'address', export: 'address', asJson: true });
  await broker.attachSink({ stationName: 'source', name: 'exchange', headerName: 'to' });
  await broker.close();
  return dataDir;
}

/** Resolves to everything that the killed programs reported, and the first input that none of them sent. */
async function killRepeatedly(t, dataDir) {
  const reports = [];
  let end = 1;
  for (let round = 0; round < KILLS; round++) {
    const args = [dataDir, String(end), String(INPUTS / KILLS)];
    const { signal, stdout, stderr } = await startProgram(t, fixture('crossing'), args).exited;
    assert.deepEqual({ signal, stderr }, { signal: 'SIGKILL', stderr: '' });
    for (const line of stdout.split('\n').slice(0, -1)) reports.push(JSON.parse(line));
    end = reports.findLast(({ sentEnd }) => sentEnd).sentEnd;
  }
  return { reports, end };
}

/** How often each input is in the station, and those that come before an earlier one of their stream. */
async function survey(broker, name, partitions, end) {
  const station = await broker.station({ name });
  const counts = new Uint8Array(end);
  const overtaken = [];
  for (let partition = 1; partition <= partitions; partition++) {
    const latest = new Map();
    for await (const page of pagesOf(station, partition)) {
      for (const message of page) {
        const id = -Number(message.getData().toString());
        if (!(id > 0 && id < end)) assert.fail(`"${name}" holds ${message.getData()}`);
        counts[id]++;
        if (id < latest.get(streamOf(id))) overtaken.push(id);
        latest.set(streamOf(id), id);
      }
    }
  }
  return { counts, overtaken };
}

function assertNone(end, what, isWrong) {
  const ids = [];
  for (let id = 1; id < end; id++) if (isWrong(id)) ids.push(id);
  assert.equal(ids.length, 0, `${ids.length} inputs ${what}, among them ${ids.slice(0, 5).join(', ')}`);
}

test('guarantee 5: after repeated kill -9 while messages cross two functions and a header sink', async (t) => {
  const dataDir = await declarePipeline(t);
  const { reports, end } = await killRepeatedly(t, dataDir);
  const isConfirmed = new Uint8Array(end);
  for (const { confirmed } of reports) if (confirmed) isConfirmed.fill(1, ...confirmed);

  const { broker } = await openBroker(t, { dataDir });
  await broker.idle();
  const source = await survey(broker, 'source', SOURCE_PARTITIONS, end);
  const letters = await (await broker.station({ name: 'source' })).deadLetters({ limit: Infinity });
  const letterCounts = new Uint8Array(end);
  for (const { data } of letters) letterCounts[Math.abs(Number(data.toString()))]++;

  await t.test('the kills landed mid-flight, and left copies that the sink had to recognise', () => {
    const confirmedCount = isConfirmed.reduce((sum, flag) => sum + flag, 0);
    const recoveries = reports
      .filter(({ recovered }) => recovered)
      .slice(1)
      .map(({ recovered: { messages, functions, sinks }, copyCount }) => ({
        inputs: functions[0].lag,
        outputs: sinks[0].lag,
        // A lower bound, because some of the settled messages were dead letters and have no copy.
        replayed: copyCount - (messages - sinks[0].lag),
      }));
    t.diagnostic(JSON.stringify({ confirmedCount, sent: end - 1, letters: letters.length, recoveries }));
    assert.ok(confirmedCount >= INPUTS);
    assert.ok(recoveries.filter(({ inputs, outputs }) => inputs > 0 && outputs > 0).length >= KILLS / 2);
    assert.ok(recoveries.some(({ replayed }) => replayed > 0));
  });

  // An input that was sent and never confirmed may be absent, but then from everywhere.
  const isStored = (id) => isConfirmed[id] + source.counts[id] + letterCounts[id] > 0;

  await t.test("the functions' output is in the source once and in order", () => {
    const passes = (id) => isStored(id) && ['routed', 'exchange'].includes(fateOf(id));
    assertNone(end, 'are missing or doubled', (id) => source.counts[id] !== Number(passes(id)));
    assert.deepEqual(source.overtaken.slice(0, 5), []);
  });

  await t.test('each failure is one dead letter that names its step', () => {
    const fails = (id) => isStored(id) && !['routed', 'skipped'].includes(fateOf(id));
    assertNone(end, 'have a wrong number of letters', (id) => letterCounts[id] !== Number(fails(id)));
    for (const { kind, group, data } of letters) {
      assert.equal(group, fateOf(Math.abs(Number(data.toString()))));
      assert.equal(kind, group === 'exchange' ? 'routing' : 'function');
    }
  });

  for (const [name, partitions] of Object.entries(DESTINATIONS)) {
    await t.test(`the destination "${name}" has each of its messages once and in order`, async () => {
      const { counts, overtaken } = await survey(broker, name, partitions, end);
      const belongs = (id) => isStored(id) && fateOf(id) === 'routed' && destinationsOf(id).includes(name);
      assertNone(end, 'are missing', (id) => counts[id] < Number(belongs(id)));
      assertNone(end, 'are there too often', (id) => counts[id] > Number(belongs(id)));
      assert.deepEqual(overtaken.slice(0, 5), []);
    });
  }

  await t.test('nothing is reported but dead letters and torn tails', () => {
    assert.deepEqual(
      reports.filter(({ warning }) => warning && !/unfinished write/.test(warning)),
      [],
    );
  });
});
