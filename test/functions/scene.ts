import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { stationOn } from '../schemas/scene.js';
import { batchOf, readValues } from '../station/helpers.js';
import { tempDir } from '../support/broker.js';

export { openSharedBroker } from '../schemas/scene.js';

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
    detach: (name) => broker.detachFunction({ stationName, name }),
    steps: async () => (await station.stats()).functions,
  };
}

/** Runs the test on a disk station and on a memory station. */
export function testOnBoth(broker, name, options, body) {
  for (const storageType of ['disk', 'memory'])
    void test(`${name} (${storageType})`, async (t) =>
      body(await pipelineOn(broker, { storageType, ...options }), t));
}

/** Writes the files into a new folder, and returns the path of the first. */
export function writeFiles(t, files) {
  const folder = tempDir(t);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), String(text));
  }
  return join(folder, Object.keys(files)[0]);
}

/** Attaches a function that holds every message back until the returned function is called. */
export async function attachGate(t, { attach }) {
  const path = join(tempDir(t), 'open');
  await attach('gate', { inputs: { path } });
  return () => writeFileSync(path, '');
}

/** The source of a function that multiplies a number. */
export const multiplying = (factor) =>
  `(value, processedHeaders) => ({ processedMessage: value * ${factor}, processedHeaders })`;
