import assert from 'node:assert/strict';
import { machineWith, runOn } from '../simulation/machine.ts';
import { unvouchedFrom } from './damage.ts';
import { contentsOf, LOGS, specimen } from './specimen.ts';

const REFUSALS = ['CORRUPT_DATA', 'NEWER_FORMAT'];

/** Resolves to the sequences that the log lacks. All that it has must be right. */
export async function missingFrom(station, log) {
  const contents = await contentsOf(station, log);
  for (const [sequence, text] of contents)
    assert.ok(
      text === specimen.contents[log].get(sequence),
      `wrong data at ${String(sequence)} in log ${log}`,
    );
  return [...specimen.contents[log].keys()].filter((sequence) => !contents.has(sequence));
}

/** Opens a copy of the files and reads all of them. Resolves to 'refused' or 'read', and rejects on wrong data. */
export function readEverything(files, random) {
  return runOn(machineWith(files, random), async (life) => {
    try {
      await life.connect();
      assert.equal((await (await life.broker.findStation('other')).read()).length, 1);
      const station = await life.broker.findStation('events');
      assert.deepEqual(station.options, specimen.options);
      const schemas = await life.broker.schemas();
      if ([...files.keys()].some((path) => path.endsWith('/schemas')))
        assert.deepEqual(schemas, [{ name: 'text', type: 'avro', version: 1, versions: 1 }]);
      for (const log of LOGS) {
        const [first = Infinity] = await missingFrom(station, log);
        assert.ok(first >= unvouchedFrom(files, log), `log ${log} has silently lost sequence ${first}`);
      }
      return 'read';
    } catch (error) {
      if (!REFUSALS.includes(error.code)) throw error;
      return 'refused';
    }
  });
}
