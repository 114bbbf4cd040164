import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stationOn } from '../../validation/scene.js';
import { batchOf, readValues } from '../../stores/local/station/helpers.js';
import { tempDir } from '../../helpers/broker.js';
import { attachGate } from '../../helpers/gate.js';
import { testEachStorageType } from '../../helpers/storage-types.js';

export { openSharedBroker } from '../../validation/scene.js';

export const STEPS = new URL('./fixtures/steps.js', import.meta.url);

/** A station, by default a new one, with shorthands for its functions. */
export async function pipelineOn(broker, options = {}) {
  const opened = await stationOn(broker, options);
  const { station, stationName, producer } = opened;
  const send = (...values) => producer.produceBatch(batchOf(values));
  const output = () => broker.idle().then(() => readValues(station));
  return {
    ...opened,
    send,
    output,
    run: (...values) => send(...values).then(output),
    /** Attaches the export `name` of the fixture. */
    attach: (name, more = {}) =>
      broker.attachFunction({ stationName, name, module: STEPS, export: name, asJson: true, ...more }),
    attachModule: (module, more = {}) =>
      broker.attachFunction({ stationName, name: 'custom', module, ...more }),
    /** Resolves to the function that opens it. */
    attachGate: async (t) => (await attachGate(t, broker, stationName)).open,
    detach: (name) => broker.detachFunction({ stationName, name }),
    steps: async () => (await station.stats()).functions,
  };
}

/** Runs the test on a disk station and on a memory station. */
export const testOnBoth = (broker, name, options, body) =>
  testEachStorageType(name, async (t, storageType) =>
    body(await pipelineOn(broker, { storageType, ...options }), t),
  );

/** Writes the files into a new folder, and returns the path of the first. */
export function writeFiles(t, files) {
  const folder = tempDir(t);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), String(text));
  }
  return join(folder, Object.keys(files)[0]);
}

/** The source of a function that multiplies a number. */
export const multiplying = (factor) =>
  `(value, processedHeaders) => ({ processedMessage: value * ${factor}, processedHeaders })`;
