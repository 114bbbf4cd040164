import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BUILT_IN_SETTINGS } from '../../engine/client/station-settings.js';
import { repairDirectory } from '../../engine/stores/local/repair/repair.js';
import { survey } from '../../engine/stores/local/repair/survey.js';
import { filesOn, machineWith, runOn } from '../simulation/machine.ts';
import { fuzz, limitAllocations } from './cases.ts';
import { damagedFiles, intactSequences, unvouchedFrom } from './damage.ts';
import { missingFrom, readEverything } from './reading.ts';
import { LOGS, specimen, UNSETTLED_MESSAGES } from './specimen.ts';

/** A damaged block may be inflated to the size that it declares, up to that of the largest frame. */
const LIMIT_BYTES = 80 * 1024 * 1024;
/** The lock file holds the directory's format version, and what refuses that is tested by name. */
const ANY_FILE = /events|schemas|journal/;

const verify = async ({ settings }) => (await survey(settings.dataDir)).report;
const repair = ({ settings }) => repairDirectory(settings.dataDir, BUILT_IN_SETTINGS);

/** Checks a repaired machine against the damaged `files` that it started from, and the `damage` that was reported. */
function auditRepaired(machine, files, damage) {
  return runOn(machine, async (life) => {
    await life.connect();
    const station = await life.broker.findStation('events');
    const expected = new Set();
    for (const log of LOGS) {
      const missing = await missingFrom(station, log);
      const lost = damage.filter((entry) => entry.log === log).flatMap((entry) => entry.lost);
      const isListed = (sequence) => lost.some(([first, last]) => first <= sequence && sequence <= last);
      const unvouched = unvouchedFrom(files, log);
      const isVouchedFor = (sequence) => sequence < unvouched;
      for (const sequence of intactSequences(files, log).filter(isVouchedFor))
        assert.ok(!missing.includes(sequence), `the intact sequence ${sequence} of log ${log} is gone`);
      const sequences = [...specimen.contents[log].keys()];
      for (const sequence of sequences.filter(isVouchedFor))
        assert.equal(
          isListed(sequence),
          missing.includes(sequence),
          `sequence ${sequence} of log ${log} is listed wrongly`,
        );
      if (log === 'dead-letters') continue;

      const { sequence } = await life.broker.produce({
        stationName: 'events',
        message: 'new',
        producerPartitionNumber: Number(log),
      });
      assert.ok(
        sequence >= Math.min(sequences.length + 1, unvouched),
        `sequence ${sequence} of log ${log} is reused`,
      );
      for (const unsettled of sequences.slice(-UNSETTLED_MESSAGES))
        if (!missing.includes(unsettled)) expected.add(`${log}/${unsettled}`);
      expected.add(`${log}/${sequence}`);
    }
    const consumer = await life.broker.consumer({ stationName: 'events', consumerName: 'workers' });
    await consumer.consume(
      (message) => void expected.delete(`${message.getPartition()}/${message.getSequenceNumber()}`),
    );
    await consumer.idle();
    assert.deepEqual([...expected], [], 'the group skips messages');
    await life.close();
  });
}

test('fault: A flipped bit, or a missing segment, in confirmed data: verify finds mutations, and repair keeps every intact frame', async (t) => {
  const checkAllocations = limitAllocations(t, LIMIT_BYTES);
  await fuzz(t, 15, async (random, note) => {
    const files = damagedFiles(random, note, ANY_FILE, 3);
    const machine = machineWith(files, random);
    const verified = await runOn(machine, verify);
    assert.deepEqual(filesOn(machine), files, 'verify has changed a file');
    if ((await readEverything(files, random)) === 'refused')
      assert.ok(!verified.ok, 'verify misses what a reader refuses');

    const repaired = await runOn(machine, repair);
    assert.ok(repaired.ok, 'repair leaves damage');
    assert.deepEqual(repaired.damage, verified.damage);
    machine.root.losePower(() => 'dropped');
    const repairedFiles = filesOn(machine);
    assert.deepEqual((await runOn(machine, repair)).damage, [], 'a second repair finds damage');
    assert.deepEqual(filesOn(machine), repairedFiles, 'a second repair has changed a file');
    await auditRepaired(machine, files, repaired.damage);
    checkAllocations();
    return verified.ok ? 'harmless' : 'repaired';
  });
});

test('fault: Kill or power cut at any file call, in recovery too: a repair that is cut off can be run again', async (t) => {
  await fuzz(t, 15, async (random, note) => {
    const files = damagedFiles(random, note, ANY_FILE, 2);
    const machine = machineWith(files, random);
    const { damage } = await runOn(machine, verify);
    const cutAfterCalls = random.between(10, 45);
    note(`cut after ${cutAfterCalls} calls`);
    const finished = await runOn(machine, repair, cutAfterCalls);
    machine.root.losePower(
      () => random.pick(['kept', 'dropped', 'garbled']),
      (length) => random.bytes(length),
    );
    assert.ok((await runOn(machine, repair)).ok, 'repair leaves damage');
    await auditRepaired(machine, files, damage);
    return finished ? 'finished' : 'cut off';
  });
});
