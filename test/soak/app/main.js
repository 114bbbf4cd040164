// The program under test. It obeys one command a line, and closes its broker when its input ends.
import { readdirSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { setEnvironmentData } from 'node:worker_threads';
import { connect } from 'ringstation';
import { measureHeaps } from './heap-probe.cjs';
import { Load, sharedWord } from './load.js';
import { DEATHS } from './pool-steps.js';
import { report } from './report.js';
import { declarePipeline, DEFAULTS, startConsumers } from './topology.js';

const [dataDir, firstNumbers] = process.argv.slice(2);
const nextNumbers = Object.fromEntries(
  Object.entries(JSON.parse(firstNumbers)).map(([stream, number]) => [stream, sharedWord(number)]),
);
const doom = sharedWord();
setEnvironmentData('doom', doom);

const logger = { warn: ({ event }, message) => report('warning', event, message) };
const broker = await connect({ dataDir, threads: 2, logger, defaults: DEFAULTS });
await declarePipeline(broker);
let consumers = await startConsumers(broker);
let load = new Load(broker, nextNumbers);

setInterval(
  () =>
    report('usage', { residentBytes: process.memoryUsage.rss(), openFiles: readdirSync('/dev/fd').length }),
  1000,
).unref();

async function endPoolThread(death) {
  // A paused group could fill the station, and then no message would come by.
  await consumers.lagging.resume();
  Atomics.store(doom, 0, death);
  while (Atomics.load(doom, 0) !== 0) await sleep(5);
}

async function stopLoad() {
  await consumers.lagging.resume();
  await load.stop();
}

const COMMANDS = {
  ...Object.fromEntries(Object.entries(DEATHS).map(([name, death]) => [name, () => endPoolThread(death)])),
  async blockPoolThread() {
    await broker.produce({ stationName: 'traps', message: '' });
    await consumers.trap.idle();
  },
  async terminateProducer() {
    await consumers.lagging.resume();
    await load.replaceThread();
  },
  async replaceConsumers() {
    for (const consumer of Object.values(consumers)) {
      await consumer.stop();
      await consumer.destroy();
    }
    consumers = await startConsumers(broker);
  },
  async fallBehind() {
    await consumers.lagging.pause();
    load.compact();
  },
  async drain() {
    await stopLoad();
    await broker.idle();
    report('drained');
    report('usage', await measureHeaps());
  },
  resume() {
    load = new Load(broker, nextNumbers);
  },
};

report('done');
for await (const command of createInterface({ input: process.stdin })) {
  await COMMANDS[command]();
  report('done');
}
await stopLoad();
await broker.close({ timeoutMs: 600_000 });
