import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { cpSync, renameSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { connect, repair, verify } from 'ringstation';
import { survey } from '../../../../engine/stores/local/repair/survey.js';
import { nextTurn } from '../../../../engine/support/time.js';
import { openBroker, tempDir } from '../../../helpers/broker.js';
import { contentsOf } from '../../../helpers/contents.js';
import { range } from '../../../helpers/lists.js';
import { until } from '../../../helpers/until.js';

const template = tempDir({ after });
const COUNT = 120;
const textOf = (sequence) =>
  `<${sequence}>${createHash('sha512').update(`${sequence}`).digest('hex').repeat(100)}`;
const segment = (base, suffix = 'seg') => `stations/events/1/${String(base).padStart(16, '0')}.${suffix}`;

// One frame a message. 1 to 30 are compressed, 31 to 60 and 61 to 90 are sealed, and the rest are in the last segment.
before(async () => {
  const broker = await connect({ dataDir: template });
  const station = await broker.station({ name: 'events' });
  for (const sequence of range(1, COUNT)) {
    await broker.produce({ stationName: 'events', message: textOf(sequence) });
    if (sequence % 30 === 0 && sequence < COUNT) await station.compact();
    if (sequence === 30) await station.update({ compression: false });
  }
  const early = await broker.fetchMessages({ stationName: 'events', consumerName: 'early', batchSize: 5 });
  for (const message of early) message.ack();
  await broker.createSchema({ schemaName: 'any', schemaType: 'json', schemaContent: {} });
  await broker.attachSchema({ name: 'any', stationName: 'other' });
  await broker.produce({ stationName: 'other', message: { fine: true } });
  await broker.close();
});

function damagedCopy(t, damage) {
  const dataDir = tempDir(t);
  cpSync(template, dataDir, { recursive: true });
  const edit = (file, change) => {
    const bytes = readFileSync(join(dataDir, file));
    writeFileSync(join(dataDir, file), change(bytes) ?? bytes);
  };
  const flip = (file, where) =>
    edit(file, (bytes) => void (bytes[typeof where === 'string' ? bytes.indexOf(where) : where] ^= 4));
  const remove = (...files) => files.forEach((file) => rmSync(join(dataDir, file), { recursive: true }));
  damage({ dataDir, edit, flip, remove });
  return dataDir;
}

const CASES = {
  'a bit in a sealed segment': [({ flip }) => flip(segment(31), '<40>'), [[40, 40]]],
  'bits in the first and last frames of a segment': [
    ({ flip }) => ['<61>', '<90>'].forEach((text) => flip(segment(61), text)),
    [
      [61, 61],
      [90, 90],
    ],
  ],
  'a bit in the last segment': [({ flip }) => flip(segment(91), '<100>'), [[100, 100]]],
  'a bit in the last message before a clean close': [({ flip }) => flip(segment(91), '<120>'), [[120, 120]]],
  "a segment's header": [({ flip }) => flip(segment(31), 30), []],
  "the first segment's header": [({ flip }) => flip(segment(1, 'segz'), 30), []],
  "the last segment's format version": [({ flip }) => flip(segment(91), 9), []],
  "a compressed block's checksum": [({ flip }) => flip(segment(1, 'segz'), 96), []],
  'bytes cut out of a segment': [
    ({ edit }) =>
      edit(segment(31), (bytes) => {
        const at = bytes.indexOf('<50>');
        return Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 3)]);
      }),
    [[50, 50]],
  ],
  'a sealed segment cut short': [
    ({ edit }) => edit(segment(31), (bytes) => bytes.subarray(0, bytes.indexOf('<58>'))),
    [[58, 60]],
  ],
  'a missing segment': [({ remove }) => remove(segment(31)), [[31, 60]]],
  'a missing first segment': [({ remove }) => remove(segment(1, 'segz')), [[1, 30]]],
  'a missing last segment': [({ remove }) => remove(segment(91)), [[91, Infinity]]],
  'an emptied last segment': [({ dataDir }) => truncateSync(join(dataDir, segment(91))), [[91, Infinity]]],
  'a last segment cut back to its header': [
    ({ dataDir }) => truncateSync(join(dataDir, segment(91)), 96),
    [[91, Infinity]],
  ],
  'a missing log': [({ remove }) => remove('stations/events/1'), [[1, Infinity]]],
};

for (const [name, [damage, lost]] of Object.entries(CASES)) {
  test(`fault: A flipped bit, or a missing segment, in confirmed data: repair keeps every intact frame after ${name}`, async (t) => {
    const dataDir = damagedCopy(t, damage);
    const damaged = contentsOf(dataDir);
    const found = await verify(dataDir);
    assert.deepEqual(contentsOf(dataDir), damaged);
    assert.equal(found.ok, false);
    assert.deepEqual(
      found.damage.flatMap((each) => each.lost),
      lost,
    );
    assert.ok(found.damage.every(({ station, log }) => station === 'events' && log === '1'));

    const repaired = await repair(dataDir);
    assert.deepEqual([repaired.ok, repaired.damage], [true, found.damage]);
    const aside = contentsOf(repaired.movedTo);
    for (const { path } of found.damage) {
      const file = path.slice(dataDir.length + 1);
      assert.equal(aside[file], damaged[file]);
    }
    assert.equal((await repair(dataDir)).movedTo, undefined);

    const { broker } = await openBroker(t, { dataDir });
    const kept = range(1, COUNT).filter((at) => !lost.some(([first, last]) => at >= first && at <= last));
    const stored = await (await broker.findStation('events')).read({ limit: 1000 });
    assert.deepEqual(
      stored.map((message) => [message.getSequenceNumber(), message.getData().toString()]),
      kept.map((sequence) => [sequence, textOf(sequence)]),
    );
    const { sequence } = await broker.produce({ stationName: 'events', message: 'next' });
    assert.ok(lost.at(-1)?.[1] === Infinity ? sequence > COUNT : sequence === COUNT + 1);
    const rest = await broker.fetchMessages({
      stationName: 'events',
      consumerName: 'early',
      batchSize: 1000,
    });
    assert.deepEqual(
      rest.map((message) => message.getSequenceNumber()),
      [...kept.filter((at) => at > 5), sequence],
    );
  });
}

test('damage inside a compressed block costs no more than that block', async (t) => {
  const dataDir = damagedCopy(t, ({ edit }) => edit(segment(1, 'segz'), (bytes) => bytes.fill(7, 900, 910)));
  const [[first, last], ...others] = (await repair(dataDir)).damage.flatMap(({ lost }) => lost);
  assert.ok(first > 1 && last < 20 && others.length === 0, `${first} to ${last}`);
});

test('a sound directory is left alone, and what an opening mends by itself is only noted', async (t) => {
  const dataDir = damagedCopy(t, ({ remove, edit }) => {
    remove(segment(31, 'seg.idx'));
    edit(segment(91), (bytes) => Buffer.concat([bytes, Buffer.from('half a frame')]));
  });
  const before = contentsOf(dataDir);
  const { notes, ...report } = await repair(dataDir);
  assert.deepEqual(report, { ok: true, stations: 2, messages: COUNT + 1, damage: [], movedTo: undefined });
  assert.match(notes.join('\n'), /no usable index.*\n.*unfinished write/);
  assert.deepEqual(contentsOf(dataDir), before);
});

test('a repair that was cut short can be run again', async (t) => {
  const dataDir = damagedCopy(t, ({ flip }) => flip(segment(31), '<40>'));
  const { movedTo } = await repair(dataDir);
  cpSync(join(movedTo, segment(31)), join(dataDir, segment(31)));
  rmSync(join(dataDir, 'stations/events/1/40-40.gone'));
  const { ok, messages, damage } = await repair(dataDir);
  assert.deepEqual([ok, messages, damage[0].lost], [true, COUNT, [[40, 40]]]);
});

test('a damaged station is listed as unavailable, names the way out, and the others work', async (t) => {
  const { broker } = await openBroker(t, { dataDir: damagedCopy(t, ({ remove }) => remove(segment(31))) });
  const { stations, unavailable } = await broker.stats();
  assert.deepEqual(
    [stations[0].name, unavailable[0].name, unavailable[0].code],
    ['other', 'events', 'CORRUPT_DATA'],
  );
  assert.match(unavailable[0].message, /31 to 60.*repair/);
});

test('a station file with a damaged header is restored whole', async (t) => {
  const dataDir = damagedCopy(t, ({ flip }) => flip('stations/events/station', 17));
  assert.deepEqual((await repair(dataDir)).notes, []);
  const file = 'stations/events/station';
  assert.equal(contentsOf(dataDir)[file], contentsOf(template)[file]);
});

test('a lost station file costs the options, and no message or position', async (t) => {
  const dataDir = damagedCopy(t, ({ remove }) => remove('stations/events/station'));
  assert.match((await repair(dataDir)).notes[0], /"events" has lost its options/);
  const station = await (await openBroker(t, { dataDir })).broker.findStation('events');
  const { messages, groups } = await station.stats();
  assert.deepEqual([messages, groups[0].lag, station.options.retentionValue], [COUNT, COUNT - 5, Infinity]);
});

test('inputs do not bypass the functions of a lost station file', async (t) => {
  const module =
    'data:text/javascript,export default (p, h) => ({ processedMessage: Buffer.from(p + "!"), processedHeaders: h })';
  const first = await openBroker(t);
  await first.broker.attachFunction({ stationName: 'events', name: 'shout', module });
  await first.broker.close();
  const { dataDir } = first;
  cpSync(join(template, 'stations/other/1'), join(dataDir, 'stations/events/1-inputs'), { recursive: true });
  rmSync(join(dataDir, 'stations/events/station'));
  await repair(dataDir);

  const { broker } = await openBroker(t, { dataDir });
  const station = await broker.findStation('events');
  await until(async () => (await station.stats()).functions[0].error);
  assert.deepEqual(await station.read(), []);
  await broker.attachFunction({ stationName: 'events', name: 'lost-in-repair', module });
  await broker.idle();
  assert.equal((await station.read())[0].getData().toString(), '{"fine":true}!');
});

test('after the schemas are lost, no message is decoded by the wrong one or let in unchecked', async (t) => {
  const dataDir = damagedCopy(t, ({ flip }) => flip('schemas', 'any'));
  await assert.rejects(connect({ dataDir }), { code: 'CORRUPT_DATA' });
  assert.equal((await repair(dataDir)).ok, true);
  const { broker } = await openBroker(t, { dataDir });
  await assert.rejects(broker.produce({ stationName: 'other', message: 1 }), { code: 'INVALID_SCHEMA' });
  await broker.createSchema({ schemaName: 'any', schemaType: 'avro', schemaContent: '"int"' });
  await broker.produce({ stationName: 'other', message: 1 });
  const [old, fresh] = await (await broker.findStation('other')).read();
  assert.throws(() => old.getDataDeserialized(), /lost with a damaged file/);
  assert.deepEqual([old.getDataAsJson(), fresh.getDataDeserialized()], [{ fine: true }, 1]);
});

test('a damaged journal is set aside, and its groups get their messages again', async (t) => {
  const dataDir = damagedCopy(t, ({ flip }) => flip('journal', 30));
  const { ok, movedTo } = await repair(dataDir);
  assert.deepEqual([ok, readdirSync(movedTo)], [true, ['journal', 'report.json']]);
  const { broker, warnings } = await openBroker(t, { dataDir });
  const [first] = await broker.fetchMessages({ stationName: 'events', consumerName: 'early' });
  assert.deepEqual([first.getSequenceNumber(), warnings], [1, []]);
});

test('verify runs beside a busy broker, and repair does not', async (t) => {
  const { broker, dataDir } = await openBroker(t);
  const station = await broker.station({ name: 'events', retentionType: 'messages', retentionValue: 50 });
  let isBusy = true;
  const load = (async () => {
    for (let count = 1; isBusy; count++) {
      await broker.produce({ stationName: 'events', message: 'x'.repeat(count % 3000) });
      if (count % 20 === 0) await station.compact();
    }
  })();
  while ((await station.stats()).produced < 300) assert.deepEqual((await verify(dataDir)).damage, []);
  await assert.rejects(repair(dataDir), { code: 'DIRECTORY_LOCKED' });
  isBusy = false;
  await load;
});

test('a station that is destroyed and made again under verify is no damage', async (t) => {
  const fresh = await openBroker(t);
  await fresh.broker.station({ name: 'events' });
  await fresh.broker.close();
  const dataDir = damagedCopy(t, () => {});
  // A survey takes a turn for each segment, so this one is in the middle of the log.
  const surveyed = survey(dataDir);
  await nextTurn();
  rmSync(join(dataDir, 'stations/events'), { recursive: true });
  renameSync(join(fresh.dataDir, 'stations/events'), join(dataDir, 'stations/events'));
  assert.deepEqual((await surveyed).report.damage, []);
});

test('a folder that is no data directory, or one of a newer format, is refused and left alone', async (t) => {
  const empty = tempDir(t);
  const newer = damagedCopy(t, ({ flip }) => flip('lock', 8));
  const before = contentsOf(newer);
  for (const run of [verify, repair]) {
    await assert.rejects(run(empty), { code: 'NOT_FOUND' });
    await assert.rejects(run(join(empty, 'missing')), { code: 'NOT_FOUND' });
    await assert.rejects(run(newer), { code: 'NEWER_FORMAT' });
    await assert.rejects(run(), { code: 'INVALID_OPTION' });
  }
  assert.deepEqual([contentsOf(empty), contentsOf(newer)], [{}, before]);
});
